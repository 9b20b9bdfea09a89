#include "ciphers/hmac/kernels.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels_sha_256[] = {
	WITH_IPSEC_MB(&hmac_sha_256_ipsec_mb)
	&hmac_sha_256_openssl,
	NULL,
};

static const struct macsec_kernel *const kernels_sha_512[] = {
	WITH_IPSEC_MB(&hmac_sha_512_ipsec_mb)
	&hmac_sha_512_openssl,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_hmac_sha_256 = {
	.name = "hmac-sha-256",
	.id = SUITE_LOCAL_ID(12),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_INTEGRITY_ONLY,
	.kernels = kernels_sha_256,
};

const struct macsec_suite suite_hmac_sha_512 = {
	.name = "hmac-sha-512",
	.id = SUITE_LOCAL_ID(13),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_INTEGRITY_ONLY,
	.kernels = kernels_sha_512,
};
