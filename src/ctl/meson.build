ctl_needs = [config_dep, jansson]
ctl_dep = declare_dependency(
  link_with: static_library(
    'ctl',
    'call.c', 'ciphers.c', 'client.c', 'command.c', 'compare.c', 'export_linux.c', 'init.c',
    'keygen.c', 'mismatch.c', 'show.c', 'watch.c',
    dependencies: ctl_needs,
  ),
  dependencies: ctl_needs,
)
