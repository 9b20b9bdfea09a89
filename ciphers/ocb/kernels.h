#ifndef MACSEC_CIPHERS_OCB_KERNELS_H
#define MACSEC_CIPHERS_OCB_KERNELS_H

#include "ciphers/kernel.h"

extern const struct macsec_kernel ocb_vaes_avx2;
extern const struct macsec_kernel ocb_aesni_avx;
extern const struct macsec_kernel ocb_aesni_sse;
extern const struct macsec_kernel ocb_libgcrypt;

#endif
