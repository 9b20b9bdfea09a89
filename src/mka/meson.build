mka_dep = declare_dependency(
  link_with: static_library(
    'mka', 'chain.c', 'crypto.c', 'deadline.c', 'delay.c', 'member.c', 'mka.c', 'mkpdu.c', 'participant.c', 'saks.c', 'server.c',
    'status.c',
    dependencies: [secy_dep, libcrypto],
  ),
  dependencies: [secy_dep, libcrypto],
)
