secy_sources = files(
  'batch.c', 'channel.c', 'count.c', 'external.c', 'fetch.c', 'inspect.c', 'parse.c', 'protect.c',
  'replay.c', 'resync.c', 'secy.c', 'sender.c', 'shared_key.c', 'tx_state.c', 'verify.c',
)

# The programs link this and reach its private headers; other software gets the shared library.
macsec_static = static_library(
  'macsec_internal', cipher_sources, secy_sources,
  link_whole: kernel_objects,
  c_args: short_loops,
  include_directories: includes,
  dependencies: cipher_libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
secy_dep = declare_dependency(
  link_with: macsec_static,
  include_directories: includes,
  dependencies: cipher_libraries,
)

libmacsec = shared_library(
  'macsec',
  link_whole: macsec_static,
  dependencies: cipher_libraries,
  version: meson.project_version(),
  install: true,
)
install_subdir('../../include/macsec', install_dir: get_option('includedir'))
import('pkgconfig').generate(libmacsec, name: 'libmacsec', filebase: 'libmacsec',
                             description: 'An IEEE 802.1AE SecY on plain buffers')
