cipher_sources += files('blake2b_libsodium.c', 'blake2s_portable.c', 'suite.c')
x86_64_kernels += {'name': 'blake2s_avx2', 'sources': files('blake2s_avx2.c'), 'flags': ['-mavx2']}
