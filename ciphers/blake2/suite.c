#include "ciphers/blake2/kernels.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels_blake2s[] = {
	ON_X86_64(&blake2s_avx2)
	&blake2s_portable,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_blake2b = {
	.name = "blake2b",
	.id = SUITE_LOCAL_ID(9),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_INTEGRITY_ONLY,
	.kernels = (const struct macsec_kernel *const[]){&blake2b_libsodium, NULL},
};

const struct macsec_suite suite_blake2s = {
	.name = "blake2s",
	.id = SUITE_LOCAL_ID(10),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_INTEGRITY_ONLY,
	.kernels = kernels_blake2s,
};
