/* libgcrypt's AEAD modes, with a keyed handle for each SA. The state is that handle. */
#include "ciphers/gcrypt_aead.h"
#include "src/bench/rival.h"

static enum gcry_cipher_modes mode_of(const struct rival *rival)
{
	return rival->algorithm == AES_128_OCB ? GCRY_CIPHER_MODE_OCB : GCRY_CIPHER_MODE_GCM_SIV;
}

static bool expand(const struct rival *rival, void *state, const uint8_t *key)
{
	const int aes = rival->algorithm == AES_128_OCB ? GCRY_CIPHER_AES128 : GCRY_CIPHER_AES256;
	gcry_cipher_hd_t *cipher = state;

	return !gcry_cipher_open(cipher, aes, mode_of(rival), 0) &&
	       !gcry_cipher_setkey(*cipher, key, gcry_cipher_get_algo_keylen(aes));
}

static void release(void *state)
{
	gcry_cipher_close(*(gcry_cipher_hd_t *)state);
}

static unsigned int run(const struct rival *rival, struct message *messages, unsigned int count,
			bool open)
{
	unsigned int failed = 0;

	for (const struct message *each = messages; each < messages + count; each++) {
		const struct macsec_frame frame = {.data = each->aad,
						   .aad_bytes = each->aad_bytes,
						   .text_bytes = each->text_bytes};

		failed += !gcrypt_aead_message(*(gcry_cipher_hd_t *)each->state, mode_of(rival),
					       each->nonce, &frame, !open);
	}
	return failed;
}

void rivals_add_gcrypt(struct rivals *rivals, enum algorithm algorithm)
{
	const struct rival rival = {
		.algorithm = algorithm,
		.version = gcry_check_version(NULL),
		.state_bytes = sizeof(gcry_cipher_hd_t),
		.expand = expand,
		.release = release,
		.run = run,
	};

	if (algorithm == AES_128_OCB || algorithm == AES_256_GCM_SIV)
		rivals_add(rivals, "libgcrypt", rival.version, rival);
}
