# The fuzzer shares these.
duo_dep = declare_dependency(
  link_with: static_library('duo', 'duo.c', dependencies: [ctl_dep, eap_dep]),
  dependencies: [ctl_dep, eap_dep],
)
foreach name : ['format', 'forgery', 'simulation']
  unit_tests += {'name': 'eap_' + name, 'sources': files('test_@0@.c'.format(name)),
                 'dependencies': [duo_dep, jansson, libpcap]}
endforeach
