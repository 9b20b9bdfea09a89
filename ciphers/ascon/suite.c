#include "ciphers/ascon/ascon.h"
#include "ciphers/suites.h"
#include "ciphers/words.h"

bool ascon_expand(void *state, const struct kernel_secret *secret)
{
	struct ascon_key *key = state;

	key->key[0] = load_le64(secret->key);
	key->key[1] = load_le64(secret->key + 8);
	key->sci = load_le64(secret->nonce);
	return true;
}

/* clang-format off */
static const struct macsec_kernel *const kernels[] = {
	ON_X86_64(&ascon_avx2)
	&ascon_portable,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_ascon_aead128 = {
	.name = "ascon-aead128",
	.id = SUITE_LOCAL_ID(7),
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SCI_PN64,
	.standing = MACSEC_STANDING_EXTENDED,
	.allows_offset = true,
	.key_limit_log2 = 54, /* NIST SP 800-232 */
	.kernels = kernels,
};
