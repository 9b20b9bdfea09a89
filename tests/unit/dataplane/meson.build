unit_tests += {'name': 'ordering', 'sources': files('ordering.c'), 'dependencies': [harness_dep]}

queue_dep = declare_dependency(sources: files('queue.c'), dependencies: [harness_dep, dpdk])
own_clock = declare_dependency(link_args: '-Wl,--wrap=rte_get_tsc_hz')
unit_tests += {'name': 'ingress', 'sources': files('ingress.c'),
               'dependencies': [queue_dep, own_clock]}
unit_tests += {'name': 'shaper', 'sources': files('shaper.c'),
               'dependencies': [harness_dep, dpdk, own_clock]}

foreach name : ['port_adapt', 'port_close', 'port_limits']
  unit_tests += {'name': name, 'sources': files(name + '.c', 'port_lab.c'),
                 'dependencies': [dataplane_dep, dpdk, threads]}
endforeach
