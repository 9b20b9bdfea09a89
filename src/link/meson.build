link_needs = [journal_dep, eap_dep, probe_dep, jansson, config_dep, dataplane_dep, threads, libm]
link_dep = declare_dependency(
  link_with: static_library(
    'link',
    'agreed_sas.c', 'agreement.c', 'agreement_log.c', 'agreement_words.c', 'authentication.c',
    'callers.c', 'health.c', 'link.c', 'link_loss.c', 'link_port.c', 'prober.c', 'site.c',
    'static_keys.c', 'supervisor.c', 'symptoms.c', 'tls_turns.c',
    dependencies: link_needs,
  ),
  dependencies: link_needs,
)
