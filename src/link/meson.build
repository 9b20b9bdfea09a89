link_needs = [journal_dep, mka_dep, config_dep, dataplane_dep, libevent, jansson, threads, libm]
link_dep = declare_dependency(
  link_with: static_library(
    'link',
    'agreement.c', 'agreement_report.c', 'link.c', 'reclaim.c', 'static_keys.c', 'supervise.c',
    'symptoms.c',
    dependencies: link_needs,
  ),
  dependencies: link_needs,
)
