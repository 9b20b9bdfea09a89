unit_tests += {'name': 'symptoms', 'sources': files('test_symptoms.c'), 'dependencies': [link_dep]}
