status_needs = [link_dep, jansson, libevent]
status_dep = declare_dependency(
  link_with: static_library(
    'status',
    'agreement.c', 'cleared.c', 'counters.c', 'diagnosis.c', 'metrics.c', 'mka.c', 'probes.c',
    'status.c', 'text.c', 'tls.c',
    dependencies: status_needs,
  ),
  dependencies: status_needs,
)
