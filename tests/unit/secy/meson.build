foreach name : ['protect', 'verify', 'replay', 'properties', 'shortcuts', 'shared_key']
  unit_tests += {
    'name': 'secy_' + name,
    'sources': files(name + '.c', 'fixture.c'),
    'dependencies': [secy_dep],
  }
endforeach
