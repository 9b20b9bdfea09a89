cipher_sources += files('libgcrypt.c', 'suite.c')

foreach name, flags : aes_builds
  x86_64_kernels += {'name': 'ocb_' + name, 'sources': files('burst.c'), 'flags': flags}
endforeach
