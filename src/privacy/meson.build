privacy_dep = declare_dependency(
  link_with: static_library('privacy', 'pack.c', 'unpack.c', include_directories: includes),
  include_directories: includes,
)
