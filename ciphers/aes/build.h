/* For a kernel whose one file is compiled for each of aes_builds in ciphers/meson.build. */
#ifndef MACSEC_CIPHERS_AES_BUILD_H
#define MACSEC_CIPHERS_AES_BUILD_H

#if defined(__VAES__)
#define VECTOR_BITS 256
#define KERNEL_OF(suite) suite##_vaes_avx2
#define KERNEL_NAME "vaes-avx2"
/* Real CPUs with VAES have VPCLMULQDQ too. QEMU 7.2 lacks it, and gets VAES wrong. */
#define KERNEL_NEEDS (CPU_AES | CPU_AVX2 | CPU_VAES | CPU_VPCLMUL)

/* The AVX encoding of the same instructions spares a copy for nearly every round. */
#elif defined(__AVX__)
#define VECTOR_BITS 128
#define KERNEL_OF(suite) suite##_aesni_avx
#define KERNEL_NAME "aesni-avx"
#define KERNEL_NEEDS (CPU_AES | CPU_AVX)

#elif defined(__x86_64__)
#define VECTOR_BITS 128
#define KERNEL_OF(suite) suite##_aesni_sse
#define KERNEL_NAME "aesni-sse"
#define KERNEL_NEEDS (CPU_AES | CPU_SSE41)

#else
#define KERNEL_OF(suite) suite##_armv8
#define KERNEL_NAME "armv8"
#define KERNEL_NEEDS CPU_AES
#endif

#endif
