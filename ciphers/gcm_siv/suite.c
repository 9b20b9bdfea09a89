#include "ciphers/gcm_siv/kernels.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels[] = {
	ON_X86_64(&gcm_siv_vaes_avx2, &gcm_siv_aesni_avx, &gcm_siv_aesni_sse)
	&gcm_siv_libgcrypt,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_gcm_siv_aes_256 = {
	.name = "gcm-siv-aes-256",
	.id = SUITE_LOCAL_ID(16),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SALTED_SSCI_PN,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.kernels = kernels,
	.uses_aes = true,
};
