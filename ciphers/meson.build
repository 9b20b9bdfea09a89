# Sources that any CPU of the architecture runs.
cipher_sources = files(x86_64 ? 'cpu/x86_64.c' : 'cpu/arm64.c', 'gcrypt_aead.c', 'key.c', 'scratch.c',
                       'secret.c', 'select.c', 'self_test.c', 'suites.c')
ipsec_mb_sources = files('ipsec_mb_managers.c')

# Sources that need more: {'name': ..., 'sources': files(...), 'flags': ['-mavx2']}. Only these
# get the flags, so nothing else in the binary can use an instruction that the CPU lacks.
x86_64_kernels = []
arm64_kernels = []
avx512_flags = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
aes_builds = {
  'aesni_sse': ['-maes', '-mpclmul', '-msse4.1'],
  'aesni_avx': ['-maes', '-mpclmul', '-mavx'],
  'vaes_avx2': ['-maes', '-mpclmul', '-mavx2', '-mvaes', '-mvpclmulqdq'],
}

foreach family : ['gcm', 'gcm_siv', 'ocb', 'chacha', 'xsalsa', 'aegis', 'morus', 'ascon', 'siphash',
                  'blake2', 'skein', 'hmac']
  subdir(family)
endforeach
if ipsec_mb.found()
  cipher_sources += ipsec_mb_sources
endif

cipher_libraries = [ipsec_mb, libcrypto, libgcrypt, libsodium, threads]
kernel_objects = []
foreach kernel : x86_64 ? x86_64_kernels : arm64_kernels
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
