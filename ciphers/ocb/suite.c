#include "ciphers/ocb/kernels.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels[] = {
	ON_X86_64(&ocb_vaes_avx2, &ocb_aesni_avx, &ocb_aesni_sse)
	&ocb_libgcrypt,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_ocb_aes_128 = {
	.name = "ocb-aes-128",
	.id = SUITE_LOCAL_ID(17),
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SALTED_SSCI_PN,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.key_limit_log2 = 52, /* RFC 7253 section 5: 2^48 blocks. */
	.kernels = kernels,
	.uses_aes = true,
};
