cipher_sources += files('libsodium.c', 'openssl.c', 'suite.c')
ipsec_mb_sources += files('ipsec_mb.c')
x86_64_kernels += [
  {'name': 'chacha_avx512', 'sources': files('avx512.c'), 'flags': avx512_flags + ['-mbmi2']},
  {'name': 'chacha_avx2', 'sources': files('avx2.c'), 'flags': ['-mavx2', '-mbmi2']},
  {'name': 'chacha_ssse3', 'sources': files('ssse3.c'), 'flags': ['-mssse3']},
]
