/* Every suite. Each is defined in its family's folder. */
#ifndef MACSEC_CIPHERS_SUITES_H
#define MACSEC_CIPHERS_SUITES_H

#include <macsec/suite.h>

/* MKA names a suite by an EUI-64. The 0x02 bit marks ours as local, so IEEE never assigns them. */
#define SUITE_LOCAL_ID(number) (UINT64_C(0x024d534401000000) | (number))

/* For a suite's list of kernels: those that only some builds have. */
#ifdef __x86_64__
#define ON_X86_64(...) __VA_ARGS__,
#define ON_ARM64(...)
#else
#define ON_X86_64(...)
#define ON_ARM64(...) __VA_ARGS__,
#endif
#ifdef HAVE_IPSEC_MB
#define WITH_IPSEC_MB(kernel) kernel,
#else
#define WITH_IPSEC_MB(kernel)
#endif

extern const struct macsec_suite suite_gcm_aes_128;
extern const struct macsec_suite suite_gcm_aes_256;
extern const struct macsec_suite suite_gcm_aes_xpn_128;
extern const struct macsec_suite suite_gcm_aes_xpn_256;
extern const struct macsec_suite suite_chacha20_poly1305;
extern const struct macsec_suite suite_xsalsa20_poly1305;
extern const struct macsec_suite suite_aegis_128l;
extern const struct macsec_suite suite_aegis_128x2;
extern const struct macsec_suite suite_aegis_128;
extern const struct macsec_suite suite_aegis_256;
extern const struct macsec_suite suite_ascon_aead128;
extern const struct macsec_suite suite_siphash_2_4;
extern const struct macsec_suite suite_blake2b;
extern const struct macsec_suite suite_blake2s;
extern const struct macsec_suite suite_skein_512;
extern const struct macsec_suite suite_hmac_sha_256;
extern const struct macsec_suite suite_hmac_sha_512;
extern const struct macsec_suite suite_morus_640;
extern const struct macsec_suite suite_morus_1280;
extern const struct macsec_suite suite_gcm_siv_aes_256;
extern const struct macsec_suite suite_ocb_aes_128;

#endif
