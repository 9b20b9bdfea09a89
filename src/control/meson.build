control_needs = [status_dep, libevent, libpcap, libsystemd]
control_dep = declare_dependency(
  link_with: static_library(
    'control',
    'apply.c', 'audit.c', 'batcher.c', 'captures.c', 'commands.c', 'daemon.c', 'echo.c', 'guard.c',
    'listener.c', 'loop.c', 'metrics_server.c', 'monitor.c', 'plan.c', 'privilege.c', 'reload.c',
    'request.c', 'server.c', 'signals.c', 'summary.c', 'watchdog.c',
    dependencies: control_needs,
  ),
  dependencies: control_needs,
)
