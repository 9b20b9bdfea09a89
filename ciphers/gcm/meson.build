cipher_sources += files('openssl.c', 'suite.c')
ipsec_mb_sources += files('ipsec_mb.c')

aesni_flags = ['-maes', '-mpclmul']
x86_64_kernels += [
  {'name': 'gcm_aesni_sse', 'sources': files('aesni_sse.c'), 'flags': aesni_flags + ['-msse4.1']},
  {'name': 'gcm_aesni_avx', 'sources': files('aesni_avx.c'), 'flags': aesni_flags + ['-mavx']},
  {'name': 'gcm_vaes_avx2', 'sources': files('vaes_avx2.c'),
   'flags': aesni_flags + ['-mavx2', '-mbmi2', '-mvaes', '-mvpclmulqdq']},
  {'name': 'gcm_vaes_avx512', 'sources': files('vaes_avx512.c'),
   'flags': aesni_flags + avx512_flags + ['-mbmi2', '-mvaes', '-mvpclmulqdq']},
]
