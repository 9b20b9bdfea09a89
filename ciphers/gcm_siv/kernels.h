#ifndef MACSEC_CIPHERS_GCM_SIV_KERNELS_H
#define MACSEC_CIPHERS_GCM_SIV_KERNELS_H

#include "ciphers/kernel.h"

extern const struct macsec_kernel gcm_siv_vaes_avx2;
extern const struct macsec_kernel gcm_siv_aesni_avx;
extern const struct macsec_kernel gcm_siv_aesni_sse;
extern const struct macsec_kernel gcm_siv_libgcrypt;

#endif
