cipher_sources += files('portable.c', 'suite.c')
x86_64_kernels += {'name': 'siphash_avx2', 'sources': files('avx2.c'), 'flags': ['-mavx2']}
