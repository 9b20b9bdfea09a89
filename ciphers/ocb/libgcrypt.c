/* AES-OCB from libgcrypt, for any CPU. */
#include "ciphers/gcrypt_aead.h"
#include "ciphers/ocb/kernels.h"

static bool expand(void *state, const struct kernel_secret *secret)
{
	return gcrypt_aead_expand(state, secret, GCRY_CIPHER_MODE_OCB);
}

const struct macsec_kernel ocb_libgcrypt = {
	.name = "libgcrypt",
	.from_library = true,
	.state_bytes = sizeof(struct gcrypt_aead),
	.expand = expand,
	.seal = gcrypt_aead_seal,
	.open = gcrypt_aead_open,
};
