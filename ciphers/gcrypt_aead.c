#include "ciphers/gcrypt_aead.h"

enum {
	NONCE_BYTES = 12
};

bool gcrypt_aead_expand(struct gcrypt_aead *state, const struct kernel_secret *secret,
			enum gcry_cipher_modes mode)
{
	state->secret = *secret;
	state->mode = mode;
	/* This starts the library. A kernel's first call is its self-test's, which holds a lock. */
	return gcry_check_version("1.10.0") != NULL;
}

bool gcrypt_aead_message(gcry_cipher_hd_t cipher, enum gcry_cipher_modes mode, const uint8_t *nonce,
			 const struct macsec_frame *frame, bool sealing)
{
	const bool is_siv = mode == GCRY_CIPHER_MODE_GCM_SIV;
	uint8_t *text = frame_text(frame), *icv = frame_icv(frame);

	/* GCM-SIV replaces the key with one for the nonce, and only a reset brings it back. */
	if ((is_siv && gcry_cipher_reset(cipher)) ||
	    gcry_cipher_setiv(cipher, nonce, NONCE_BYTES) ||
	    gcry_cipher_authenticate(cipher, frame->data, frame->aad_bytes) ||
	    gcry_cipher_final(cipher))
		return false;
	if (sealing)
		return !gcry_cipher_encrypt(cipher, text, frame->text_bytes, NULL, 0) &&
		       !gcry_cipher_gettag(cipher, icv, MACSEC_ICV_BYTES);
	if (is_siv && gcry_cipher_set_decryption_tag(cipher, icv, MACSEC_ICV_BYTES))
		return false;
	return !gcry_cipher_decrypt(cipher, text, frame->text_bytes, NULL, 0) &&
	       !gcry_cipher_checktag(cipher, icv, MACSEC_ICV_BYTES);
}

/* A state cannot own a handle, so the key is scheduled once for each burst. Closing wipes it. */
static uint32_t run_burst(const struct gcrypt_aead *state, struct macsec_frame *const frames[],
			  unsigned int count, bool sealing)
{
	const struct kernel_secret *secret = &state->secret;
	const int algorithm = secret->key_bytes == 32 ? GCRY_CIPHER_AES256 : GCRY_CIPHER_AES128;
	gcry_cipher_hd_t cipher = NULL;
	const bool keyed = !gcry_cipher_open(&cipher, algorithm, state->mode, 0) &&
			   !gcry_cipher_setkey(cipher, secret->key, secret->key_bytes);
	uint32_t failed = 0;

	for (unsigned int i = 0; i < count; i++) {
		uint8_t nonce[NONCE_BYTES];

		kernel_nonce(nonce, sizeof(nonce), secret->nonce, secret->pn_offset, frames[i]->pn);
		if (!keyed || !gcrypt_aead_message(cipher, state->mode, nonce, frames[i], sealing))
			failed |= UINT32_C(1) << i;
	}
	gcry_cipher_close(cipher);
	return failed;
}

uint32_t gcrypt_aead_seal(const void *state, struct macsec_frame *const frames[],
			  unsigned int count, struct macsec_scratch *scratch)
{
	(void)scratch;
	return run_burst(state, frames, count, true);
}

uint32_t gcrypt_aead_open(const void *state, struct macsec_frame *const frames[],
			  unsigned int count, struct macsec_scratch *scratch)
{
	(void)scratch;
	return run_burst(state, frames, count, false);
}
