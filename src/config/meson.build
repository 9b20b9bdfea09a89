config_dep = declare_dependency(
  link_with: static_library(
    'config',
    'arena.c', 'attachment.c', 'carrier.c', 'changes.c', 'channel.c', 'config.c', 'daemon.c',
    'default_sci.c', 'document.c', 'ethertype.c', 'failover.c', 'file.c', 'hex.c', 'index.c', 'key.c',
    'key_file.c', 'link.c', 'mka.c', 'port.c', 'protection.c', 'reader.c', 'restart.c',
    'setting_text.c', 'suggest.c', 'table.c', 'tls.c', 'toml_memory.cpp', 'tree.cpp', 'value.c',
    dependencies: [eap_dep, tomlplusplus],
  ),
  dependencies: eap_dep,
)
