lan_dep = declare_dependency(
  link_with: static_library('lan', 'lan.c', 'promises.c', dependencies: [mka_dep, cmocka]),
  dependencies: mka_dep,
)
foreach name : ['agreement', 'chain', 'group', 'hostile', 'peers', 'simulation']
  unit_tests += {'name': 'mka_' + name, 'sources': files('test_@0@.c'.format(name)),
                 'dependencies': [lan_dep]}
endforeach
unit_tests += {'name': 'mkpdu', 'sources': files('test_mkpdu.c'),
               'dependencies': [mka_dep, jansson, libpcap]}
