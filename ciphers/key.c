#include "ciphers/key.h"

#include <sodium.h>

#include "ciphers/secret.h"

static unsigned int pn_offset(enum macsec_nonce rule)
{
	switch (rule) {
	case MACSEC_NONCE_SCI_PN64:
		return 8;
	case MACSEC_NONCE_SCI_ZEROS_PN64:
		return 16;
	default:
		/* The zero upper half of a 32-bit PN falls on the end of the SCI. */
		return 4;
	}
}

void key_secret(struct kernel_secret *secret, const struct macsec_suite *suite, uint64_t sci,
		const struct macsec_sa_params *params)
{
	bool salted = suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN;
	uint64_t sender = htobe64(salted ? (uint64_t)params->ssci << 32 : sci);

	*secret = (struct kernel_secret){
		.key_bytes = suite->key_bytes,
		.pn_offset = pn_offset(suite->nonce),
		.sci = sci,
	};
	memcpy(secret->key, params->key, suite->key_bytes);
	memcpy(secret->nonce, &sender, sizeof(sender));
	for (size_t i = 0; salted && i < MACSEC_SALT_BYTES; i++)
		secret->nonce[i] ^= params->salt[i];
}

struct key *key_create(const struct macsec_suite *suite, const struct macsec_kernel *kernel,
		       uint64_t sci, const struct macsec_sa_params *params)
{
	struct kernel_secret secret;
	struct key *key =
		sodium_init() < 0 ? NULL : secret_alloc(sizeof(*key) + kernel->state_bytes);

	if (!key)
		return NULL;
	key->kernel = kernel;
	key_secret(&secret, suite, sci, params);
	if (!kernel->expand(key->state, &secret)) {
		key_destroy(key);
		key = NULL;
	}
	sodium_memzero(&secret, sizeof(secret));
	return key;
}

void key_destroy(struct key *key)
{
	secret_free(key);
}

static uint32_t wipe_failures(struct macsec_frame *const frames[], uint32_t failed)
{
	for (uint32_t rest = failed; rest; rest &= rest - 1)
		frame_wipe_text(frames[__builtin_ctz(rest)]);
	return failed;
}

uint32_t key_open(const struct key *key, struct macsec_frame *const frames[], unsigned int count,
		  struct macsec_scratch *scratch)
{
	return wipe_failures(frames, key->kernel->open(key->state, frames, count, scratch));
}

uint32_t keys_open(const struct macsec_kernel *kernel, const void *const states[],
		   struct macsec_frame *const frames[], unsigned int count, bool cold,
		   struct macsec_scratch *scratch)
{
	return wipe_failures(frames, kernel->open_mixed(states, frames, count, cold, scratch));
}
