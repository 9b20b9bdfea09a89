control_needs = [status_dep, libevent, libsystemd]
control_dep = declare_dependency(
  link_with: static_library(
    'control',
    'audit.c', 'commands.c', 'daemon.c', 'listener.c', 'loop.c', 'metrics_server.c', 'monitor.c',
    'privilege.c', 'reload.c', 'request.c', 'server.c', 'signals.c',
    dependencies: control_needs,
  ),
  dependencies: control_needs,
)
