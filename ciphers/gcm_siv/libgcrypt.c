/* AES-GCM-SIV from libgcrypt, for any CPU. */
#include "ciphers/gcm_siv/kernels.h"
#include "ciphers/gcrypt_aead.h"

static bool expand(void *state, const struct kernel_secret *secret)
{
	return gcrypt_aead_expand(state, secret, GCRY_CIPHER_MODE_GCM_SIV);
}

const struct macsec_kernel gcm_siv_libgcrypt = {
	.name = "libgcrypt",
	.from_library = true,
	.state_bytes = sizeof(struct gcrypt_aead),
	.expand = expand,
	.seal = gcrypt_aead_seal,
	.open = gcrypt_aead_open,
};
