common_dep = declare_dependency(
  link_with: static_library(
    'common',
    'endpoint.c', 'escape.c', 'fault.c', 'fingerprint.c', 'folder.c', 'key_traces.c', 'log.c',
    'log_queue.c', 'text.c', 'thread.c', 'unix_socket.c',
    dependencies: secy_dep,
  ),
  dependencies: secy_dep,
)
