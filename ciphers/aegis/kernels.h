#ifndef MACSEC_CIPHERS_AEGIS_KERNELS_H
#define MACSEC_CIPHERS_AEGIS_KERNELS_H

#include "ciphers/kernel.h"

extern const struct macsec_kernel aegis_128_aesni_sse;
extern const struct macsec_kernel aegis_128_aesni_avx;
extern const struct macsec_kernel aegis_128_vaes_avx2;
extern const struct macsec_kernel aegis_128_armv8;

extern const struct macsec_kernel aegis_128l_aesni_sse;
extern const struct macsec_kernel aegis_128l_aesni_avx;
extern const struct macsec_kernel aegis_128l_vaes_avx2;
extern const struct macsec_kernel aegis_128l_armv8;

extern const struct macsec_kernel aegis_128x2_aesni_sse;
extern const struct macsec_kernel aegis_128x2_aesni_avx;
extern const struct macsec_kernel aegis_128x2_vaes_avx2;
extern const struct macsec_kernel aegis_128x2_armv8;

extern const struct macsec_kernel aegis_256_aesni_sse;
extern const struct macsec_kernel aegis_256_aesni_avx;
extern const struct macsec_kernel aegis_256_vaes_avx2;
extern const struct macsec_kernel aegis_256_armv8;

#endif
