unit_tests += {'name': 'symptoms', 'sources': files('test_symptoms.c'), 'dependencies': [link_dep]}

gateway_dep = declare_dependency(sources: files('gateway.c'), dependencies: [control_dep, queue_dep])
foreach name : ['link', 'key_sources']
  unit_tests += {'name': name, 'sources': files('test_' + name + '.c'),
                 'dependencies': [gateway_dep]}
endforeach
