unit_tests += {'name': 'ordering', 'sources': files('ordering.c'), 'dependencies': [harness_dep]}
