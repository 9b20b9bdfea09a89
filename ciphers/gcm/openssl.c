/* AES-GCM from OpenSSL, for arm64 and for CPUs without AES-NI. */
#include "ciphers/gcm/gcm.h"
#include "ciphers/openssl_aead.h"

struct state {
	uint8_t key[MACSEC_MAX_KEY_BYTES];
	uint8_t nonce[GCM_NONCE_BYTES];
	const EVP_CIPHER *cipher;
};

static bool expand(void *opaque, const struct kernel_secret *secret)
{
	struct state *state = opaque;

	memcpy(state->key, secret->key, sizeof(state->key));
	memcpy(state->nonce, secret->nonce, sizeof(state->nonce));
	state->cipher = secret->key_bytes == 32 ? EVP_aes_256_gcm() : EVP_aes_128_gcm();
	return state->cipher != NULL;
}

static uint32_t run_burst(const struct state *state, struct macsec_frame *const frames[],
			  unsigned int count, struct macsec_scratch *scratch, bool sealing)
{
	return openssl_aead_burst(state->cipher, state->key, state->nonce, frames, count, scratch,
				  sealing);
}

static uint32_t seal_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return run_burst(state, frames, count, scratch, true);
}

static uint32_t open_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return run_burst(state, frames, count, scratch, false);
}

const struct macsec_kernel gcm_openssl = {
	.name = "openssl",
	.from_library = true,
	.state_bytes = sizeof(struct state),
	.expand = expand,
	.seal = seal_burst,
	.open = open_burst,
};
