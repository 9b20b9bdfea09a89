#include "ciphers/siphash/siphash.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels[] = {
	ON_X86_64(&siphash_avx2)
	&siphash_portable,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_siphash_2_4 = {
	.name = "siphash-2-4",
	.id = SUITE_LOCAL_ID(8),
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_INTEGRITY_ONLY,
	.kernels = kernels,
};
