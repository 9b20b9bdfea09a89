# Sources that any x86-64 runs.
cipher_sources = files('cpu.c', 'key.c', 'scratch.c', 'secret.c', 'select.c', 'self_test.c',
                       'suites.c')

# Sources that need more: {'name': ..., 'sources': files(...), 'flags': ['-mavx2']}. Only these
# get the flags, so nothing else in the binary can use an instruction that the CPU lacks.
vector_kernels = []
avx512_flags = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']

foreach family : ['gcm', 'chacha', 'xsalsa', 'aegis', 'morus', 'ascon', 'siphash', 'blake2',
                  'skein', 'hmac']
  subdir(family)
endforeach

cipher_libraries = [ipsec_mb, libcrypto, libsodium, threads]
kernel_objects = []
foreach kernel : vector_kernels
  kernel_objects += static_library(
    kernel['name'], kernel['sources'],
    # Tracking variables through unrolled code takes minutes, so debuggers get only lines.
    c_args: kernel['flags'] + ['-g1'],
    include_directories: includes,
    dependencies: cipher_libraries,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach
