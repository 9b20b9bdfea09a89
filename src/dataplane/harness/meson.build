harness_needs = [dataplane_dep, dpdk, threads]
harness_dep = declare_dependency(
  link_with: static_library(
    'harness',
    'batch.c', 'feed.c', 'gateways.c', 'stream.c', 'trunk.c',
    dependencies: harness_needs,
  ),
  dependencies: dataplane_dep,
)
