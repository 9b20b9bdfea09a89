control_sources = files(
  'agreement.c',
  'agreement_report.c',
  'audit.c',
  'commands.c',
  'counters.c',
  'daemon.c',
  'diagnosis.c',
  'link.c',
  'listener.c',
  'loop.c',
  'metrics.c',
  'metrics_server.c',
  'monitor.c',
  'privilege.c',
  'reclaim.c',
  'reload.c',
  'request.c',
  'server.c',
  'signals.c',
  'static_keys.c',
  'status.c',
  'supervise.c',
  'symptoms.c',
)

control_needs = [journal_dep, mka_dep, config_dep, dataplane_dep, libevent, jansson, libsystemd,
                 threads, libm]
control_dep = declare_dependency(
  link_with: static_library('control', control_sources, dependencies: control_needs),
  dependencies: control_needs,
)
