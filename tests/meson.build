# Each folder adds {'name': ..., 'sources': files(...), 'dependencies': [...]} to this list.
unit_tests = []
foreach area : ['ciphers', 'secy', 'privacy', 'config', 'journal', 'mka', 'eap', 'probe',
                'dataplane', 'link', 'control']
  subdir('unit' / area)
endforeach

tap = find_program('unit/tap')
foreach unit : unit_tests
  program = executable('test_' + unit['name'], unit['sources'],
                       c_args: meson.is_cross_build() ? ['-DEMULATED=1'] : [],
                       dependencies: [cmocka, unit['dependencies']])
  # The longest starts first, so that the others run beside it.
  test(unit['name'], tap, args: program, protocol: 'tap', workdir: meson.project_source_root(),
       timeout: 600, priority: unit['name'] == 'journal_sequences' ? 1 : 0)
endforeach

# Faults that system tests preload into the daemon.
shared_module('hoard_mbufs', 'system/hoard_mbufs.c', dependencies: [dpdk, threads], name_prefix: '',
              override_options: ['b_sanitize=none'])

if get_option('fuzzers')
  foreach name, needs : {
    'frame': secy_dep,
    'mppdu': privacy_dep,
    'mkpdu': mka_dep,
    'eap': duo_dep,
    'probe': probe_dep,
    'config': config_dep,
    'journal': journal_dep,
    'request': control_dep,
    'segment': dataplane_dep,
    'merge': dataplane_dep,
  }
    executable('fuzz_' + name, 'fuzz' / name + '.c', dependencies: needs,
               link_args: '-fsanitize=fuzzer')
  endforeach
endif
