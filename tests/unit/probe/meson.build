unit_tests += {'name': 'probe', 'sources': files('test_probe.c'), 'dependencies': [probe_dep, libsodium]}
