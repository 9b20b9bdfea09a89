unit_tests += {'name': 'log', 'sources': files('test_log.c'), 'dependencies': [common_dep]}
unit_tests += {'name': 'reload', 'sources': files('test_reload.c'), 'dependencies': [gateway_dep]}
