#include "ciphers/morus/kernels.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels_640[] = {
	ON_X86_64(&morus_640_sse2)
	&morus_640_portable,
	NULL,
};

static const struct macsec_kernel *const kernels_1280[] = {
	ON_X86_64(&morus_1280_avx2)
	&morus_1280_portable,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_morus_640 = {
	.name = "morus-640",
	.id = SUITE_LOCAL_ID(14),
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_RESEARCH,
	.allows_offset = true,
	.kernels = kernels_640,
};

const struct macsec_suite suite_morus_1280 = {
	.name = "morus-1280",
	.id = SUITE_LOCAL_ID(15),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_RESEARCH,
	.allows_offset = true,
	.kernels = kernels_1280,
};
