cipher_sources += files('suite.c')

variants = files('aegis_128.c', 'aegis_128l.c', 'aegis_128x2.c', 'aegis_256.c')
foreach name, flags : aes_builds
  x86_64_kernels += {'name': 'aegis_' + name, 'sources': variants, 'flags': flags}
endforeach
arm64_kernels += {'name': 'aegis_armv8', 'sources': variants, 'flags': ['-march=armv8-a+crypto']}
