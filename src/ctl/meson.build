ctl_needs = [classify_dep, config_dep, jansson, libpcap]
ctl_dep = declare_dependency(
  link_with: static_library(
    'ctl',
    'authority.c', 'capture.c', 'cipher_option.c', 'ciphers.c', 'client.c', 'commands.c', 'compare.c',
    'echo.c', 'export_linux.c', 'export_supplicant.c', 'fail.c', 'init.c', 'key_file.c', 'keygen.c',
    'link_request.c', 'lookup.c', 'mismatch.c', 'number_option.c', 'pairing.c', 'parser.c',
    'path_mtu.c', 'ping.c', 'reload.c', 'show.c', 'status_brief.c', 'status_fields.c',
    'status_full.c', 'usage.c', 'watch.c',
    dependencies: ctl_needs,
  ),
  dependencies: ctl_needs,
)
