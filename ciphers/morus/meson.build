cipher_sources += files('portable_1280.c', 'portable_640.c', 'suite.c')
x86_64_kernels += {'name': 'morus_sse2', 'sources': files('sse2.c'), 'flags': []}
x86_64_kernels += {'name': 'morus_avx2', 'sources': files('avx2.c'), 'flags': ['-mavx2']}
