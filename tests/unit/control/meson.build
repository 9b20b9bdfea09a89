unit_tests += {'name': 'log', 'sources': files('test_log.c'), 'dependencies': [common_dep]}
