#include "ciphers/chacha/chacha.h"
#include "ciphers/suites.h"

bool chacha_expand(void *state, const struct kernel_secret *secret)
{
	struct chacha_key *key = state;

	memcpy(key->key, secret->key, sizeof(key->key));
	memcpy(key->nonce, secret->nonce, sizeof(key->nonce));
	return true;
}

/* clang-format off */
static const struct macsec_kernel *const kernels[] = {
	ON_X86_64(&chacha_avx512, &chacha_avx2, &chacha_ssse3)
	WITH_IPSEC_MB(&chacha_ipsec_mb)
	&chacha_openssl,
	&chacha_libsodium,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_chacha20_poly1305 = {
	.name = "chacha20-poly1305",
	.id = SUITE_LOCAL_ID(1),
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SALTED_SSCI_PN,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.kernels = kernels,
};
