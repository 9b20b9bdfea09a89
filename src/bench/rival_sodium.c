/* libsodium. Functions are looked up by name, so that any version of it can be a rival. */
#include <dlfcn.h>
#include <string.h>

#include <sodium.h>

#include "src/bench/rival.h"
#include "src/common/array.h"

enum {
	STATE_BYTES = 512 /* No version has a larger one. */
};

enum function {
	EXPAND,
	SEAL,
	OPEN,
	UPDATE = SEAL,
	FINAL = OPEN,
};

static bool expand_gcm(const struct rival *rival, void *state, const uint8_t *key)
{
	typeof(crypto_aead_aes256gcm_beforenm) *expand = rival->functions[EXPAND];

	return expand(state, key) == 0;
}

static bool expand_blake2b(const struct rival *rival, void *state, const uint8_t *key)
{
	typeof(crypto_generichash_blake2b_init) *init = rival->functions[EXPAND];

	return init(state, key, MACSEC_MAX_KEY_BYTES, MACSEC_ICV_BYTES) == 0;
}

static bool expand_hmac(const struct rival *rival, void *state, const uint8_t *key)
{
	int (*init)(void *, const uint8_t *, size_t) = rival->functions[EXPAND];

	return init(state, key, MACSEC_MAX_KEY_BYTES) == 0;
}

/* All its detached AEAD calls have one shape. */
static unsigned int run_aead(const struct rival *rival, struct message *messages,
			     unsigned int count, bool open)
{
	typeof(crypto_aead_chacha20poly1305_ietf_encrypt_detached) *encrypt =
		rival->functions[SEAL];
	typeof(crypto_aead_chacha20poly1305_ietf_decrypt_detached) *decrypt =
		rival->functions[OPEN];
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++) {
		if (open)
			failed +=
				decrypt(each->text, NULL, each->text, each->text_bytes, each->icv,
					each->aad, each->aad_bytes, each->nonce, each->state) != 0;
		else
			failed += encrypt(each->text, each->icv, NULL, each->text, each->text_bytes,
					  each->aad, each->aad_bytes, NULL, each->nonce,
					  each->state) != 0;
	}
	return failed;
}

static unsigned int run_secretbox(const struct rival *rival, struct message *messages,
				  unsigned int count, bool open)
{
	typeof(crypto_secretbox_detached) *encrypt = rival->functions[SEAL];
	typeof(crypto_secretbox_open_detached) *decrypt = rival->functions[OPEN];
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++) {
		if (open)
			failed += decrypt(each->text, each->text, each->icv, each->text_bytes,
					  each->nonce, each->state) != 0;
		else
			failed += encrypt(each->text, each->icv, each->text, each->text_bytes,
					  each->nonce, each->state) != 0;
	}
	return failed;
}

static unsigned int run_siphash(const struct rival *rival, struct message *messages,
				unsigned int count, bool open)
{
	typeof(crypto_shorthash_siphashx24) *hash = rival->functions[SEAL];
	uint8_t tag[MACSEC_ICV_BYTES];
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++) {
		hash(tag, each->aad - MAC_NONCE_BYTES, MAC_NONCE_BYTES + each->aad_bytes,
		     each->state);
		failed += finish_tag(each, tag, open);
	}
	return failed;
}

/* Goes on from a copy of the keyed state. */
static unsigned int run_hash(const struct rival *rival, struct message *messages,
			     unsigned int count, bool open)
{
	int (*update)(void *, const uint8_t *, unsigned long long) = rival->functions[UPDATE];
	int (*final_sized)(void *, uint8_t *, size_t) = rival->functions[FINAL];
	int (*final)(void *, uint8_t *) = rival->functions[FINAL];
	_Alignas(64) uint8_t state[STATE_BYTES];
	uint8_t tag[crypto_auth_hmacsha512_BYTES];
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++) {
		memcpy(state, each->state, sizeof(state));
		update(state, each->aad - MAC_NONCE_BYTES, MAC_NONCE_BYTES + each->aad_bytes);
		if (rival->algorithm == BLAKE2B)
			final_sized(state, tag, MACSEC_ICV_BYTES);
		else
			final(state, tag);
		failed += finish_tag(each, tag, open);
	}
	return failed;
}

/* Its AEGIS has only 32-byte tags, which take as many rounds. Secretbox has no associated data. */
static const struct {
	struct rival rival;
	const char *names[3];
} calls[] = {
	{{.algorithm = AES_256_GCM, .expand = expand_gcm, .run = run_aead},
	 {"crypto_aead_aes256gcm_beforenm", "crypto_aead_aes256gcm_encrypt_detached_afternm",
	  "crypto_aead_aes256gcm_decrypt_detached_afternm"}},
	{{.algorithm = CHACHA20_POLY1305, .run = run_aead},
	 {NULL, "crypto_aead_chacha20poly1305_ietf_encrypt_detached",
	  "crypto_aead_chacha20poly1305_ietf_decrypt_detached"}},
	{{.algorithm = XSALSA20_POLY1305, .own_tag = true, .run = run_secretbox},
	 {NULL, "crypto_secretbox_detached", "crypto_secretbox_open_detached"}},
	{{.algorithm = AEGIS_128L, .own_tag = true, .run = run_aead},
	 {NULL, "crypto_aead_aegis128l_encrypt_detached",
	  "crypto_aead_aegis128l_decrypt_detached"}},
	{{.algorithm = AEGIS_256, .own_tag = true, .run = run_aead},
	 {NULL, "crypto_aead_aegis256_encrypt_detached", "crypto_aead_aegis256_decrypt_detached"}},
	{{.algorithm = SIPHASH, .run = run_siphash}, {NULL, "crypto_shorthash_siphashx24", NULL}},
	{{.algorithm = BLAKE2B, .expand = expand_blake2b, .run = run_hash},
	 {"crypto_generichash_blake2b_init", "crypto_generichash_blake2b_update",
	  "crypto_generichash_blake2b_final"}},
	{{.algorithm = HMAC_SHA_256, .expand = expand_hmac, .run = run_hash},
	 {"crypto_auth_hmacsha256_init", "crypto_auth_hmacsha256_update",
	  "crypto_auth_hmacsha256_final"}},
	{{.algorithm = HMAC_SHA_512, .expand = expand_hmac, .run = run_hash},
	 {"crypto_auth_hmacsha512_init", "crypto_auth_hmacsha512_update",
	  "crypto_auth_hmacsha512_final"}},
};

static bool look_up(struct rival *rival, const char *const names[], void *library)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls->names); i++)
		if (names[i] && !(rival->functions[i] = dlsym(library, names[i])))
			return false;
	return true;
}

void rivals_add_sodium(struct rivals *rivals, enum algorithm algorithm, void *library, bool encrypt)
{
	const char *(*version)(void) = dlsym(library, "sodium_version_string");
	int (*has_gcm)(void) = dlsym(library, "crypto_aead_aes256gcm_is_available");

	if (!version || (algorithm == AES_256_GCM && (!has_gcm || !has_gcm())) ||
	    (algorithm == XSALSA20_POLY1305 && !encrypt))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct rival rival = calls[i].rival;

		rival.state_bytes = STATE_BYTES;
		rival.version = version();
		if (rival.algorithm == algorithm && look_up(&rival, calls[i].names, library))
			rivals_add(rivals, "libsodium", rival.version, rival);
	}
}
