probe_dep = declare_dependency(
  link_with: static_library('probe', 'cfm.c', 'continuity.c', 'loopback.c', 'probe.c',
                            include_directories: includes),
  include_directories: includes,
)
