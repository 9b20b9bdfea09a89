status_needs = [link_dep, jansson, libevent]
status_dep = declare_dependency(
  link_with: static_library(
    'status',
    'counters.c', 'diagnosis.c', 'metrics.c', 'mka.c', 'status.c', 'text.c',
    dependencies: status_needs,
  ),
  dependencies: status_needs,
)
