unit_tests += {'name': 'privacy', 'sources': files('test_privacy.c'), 'dependencies': [privacy_dep]}
