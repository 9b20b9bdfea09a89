eap_needs = [mka_dep, common_dep, libssl]
eap_dep = declare_dependency(
  link_with: static_library(
    'eap',
    'credentials.c', 'eap.c', 'eapol.c', 'exchange.c', 'keys.c', 'opening.c', 'send.c',
    'sessions.c', 'tls.c', 'verify.c',
    dependencies: eap_needs,
  ),
  dependencies: eap_needs,
)
