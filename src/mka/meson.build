mka_dep = declare_dependency(
  link_with: static_library(
    'mka',
    'belief.c', 'chain.c', 'crypto.c', 'deadline.c', 'delay.c', 'group.c', 'member.c', 'mka.c',
    'mkpdu.c', 'participant.c', 'request.c', 'saks.c', 'server.c', 'status.c',
    dependencies: [secy_dep, libcrypto],
  ),
  dependencies: [secy_dep, libcrypto],
)
