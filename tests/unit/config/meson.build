# Each test, and the linker options that let it stand in for a function.
foreach name, wraps : {
  'carrier': [],
  'certificates': [],
  'changes': [],
  'faults': [],
  'values': ['-Wl,--wrap=geteuid,--wrap=cpu_features'],
  'limits': ['-Wl,--wrap=calloc'],
}
  unit_tests += {
    'name': 'config_' + name,
    'sources': files(name + '.c', 'site.c'),
    'dependencies': declare_dependency(
      dependencies: [config_dep, ctl_dep],
      compile_args: '-DFIXTURES="@0@"'.format(meson.project_source_root() / 'tests/fixtures'),
      link_args: wraps,
    ),
  }
endforeach
