#include "ciphers/aegis/kernels.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels_128l[] = {
	ON_X86_64(&aegis_128l_vaes_avx2, &aegis_128l_aesni_avx, &aegis_128l_aesni_sse)
	ON_ARM64(&aegis_128l_armv8)
	NULL,
};

static const struct macsec_kernel *const kernels_128x2[] = {
	ON_X86_64(&aegis_128x2_vaes_avx2, &aegis_128x2_aesni_avx, &aegis_128x2_aesni_sse)
	ON_ARM64(&aegis_128x2_armv8)
	NULL,
};

static const struct macsec_kernel *const kernels_128[] = {
	ON_X86_64(&aegis_128_vaes_avx2, &aegis_128_aesni_avx, &aegis_128_aesni_sse)
	ON_ARM64(&aegis_128_armv8)
	NULL,
};

static const struct macsec_kernel *const kernels_256[] = {
	ON_X86_64(&aegis_256_vaes_avx2, &aegis_256_aesni_avx, &aegis_256_aesni_sse)
	ON_ARM64(&aegis_256_armv8)
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_aegis_128l = {
	.name = "aegis-128l",
	.id = SUITE_LOCAL_ID(3),
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.kernels = kernels_128l,
	.uses_aes = true,
};

const struct macsec_suite suite_aegis_128x2 = {
	.name = "aegis-128x2",
	.id = SUITE_LOCAL_ID(4),
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.kernels = kernels_128x2,
	.uses_aes = true,
};

const struct macsec_suite suite_aegis_128 = {
	.name = "aegis-128",
	.id = SUITE_LOCAL_ID(5),
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.kernels = kernels_128,
	.uses_aes = true,
};

const struct macsec_suite suite_aegis_256 = {
	.name = "aegis-256",
	.id = SUITE_LOCAL_ID(6),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.kernels = kernels_256,
	.uses_aes = true,
};
