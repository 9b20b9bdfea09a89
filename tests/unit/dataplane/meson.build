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

stand_ins = []
foreach name : [
  'log_event', 'rte_dev_name', 'rte_dev_remove', 'rte_eal_cleanup', 'rte_eth_allmulticast_enable',
  'rte_eth_dev_adjust_nb_rx_tx_desc', 'rte_eth_dev_callback_register', 'rte_eth_dev_close',
  'rte_eth_dev_configure', 'rte_eth_dev_flow_ctrl_get', 'rte_eth_dev_flow_ctrl_set',
  'rte_eth_dev_get_port_by_name', 'rte_eth_dev_info_get', 'rte_eth_dev_reset',
  'rte_eth_dev_set_link_down', 'rte_eth_dev_set_link_up', 'rte_eth_dev_set_mtu',
  'rte_eth_dev_start', 'rte_eth_dev_stop', 'rte_eth_find_next_of', 'rte_eth_link_get_nowait',
  'rte_eth_promiscuous_enable', 'rte_eth_stats_get',
]
  stand_ins += '-Wl,--wrap=' + name
endforeach
stand_in_nic = declare_dependency(sources: files('stand_in_nic.c', 'port_lab.c'),
                                  link_args: stand_ins)
unit_tests += {'name': 'port_pci', 'sources': files('port_pci.c'),
               'dependencies': [stand_in_nic, dataplane_dep, dpdk, threads]}

no_eal = declare_dependency(
  link_args: '-Wl,--wrap=rte_eal_init,--wrap=pci_check_driver,--wrap=pci_check_hugepages',
)
unit_tests += {'name': 'eal_arguments', 'sources': files('eal_arguments.c'),
               'dependencies': [no_eal, dataplane_dep, dpdk]}
