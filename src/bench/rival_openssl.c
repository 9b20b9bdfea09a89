/* OpenSSL's EVP calls, with contexts that are keyed once for each SA. */
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "src/bench/rival.h"
#include "src/common/array.h"

static const struct {
	const char *cipher, *mac, *digest;
} names[] = {
	[AES_128_GCM] = {.cipher = "aes-128-gcm"},
	[AES_256_GCM] = {.cipher = "aes-256-gcm"},
	[AES_128_OCB] = {.cipher = "aes-128-ocb"},
	[CHACHA20_POLY1305] = {.cipher = "chacha20-poly1305"},
	[SIPHASH] = {.mac = "siphash"},
	[BLAKE2B] = {.mac = "blake2bmac"},
	[BLAKE2S] = {.mac = "blake2smac"},
	[HMAC_SHA_256] = {.mac = "hmac", .digest = "sha256"},
	[HMAC_SHA_512] = {.mac = "hmac", .digest = "sha512"},
};

/* OpenSSL's OCB takes its direction with the key, and ignores a later change. */
struct cipher_state {
	EVP_CIPHER_CTX *seal, *open;
};

static bool expand_cipher(const struct rival *rival, void *opaque, const uint8_t *key)
{
	const EVP_CIPHER *cipher = EVP_get_cipherbyname(names[rival->algorithm].cipher);
	struct cipher_state *state = opaque;

	state->seal = EVP_CIPHER_CTX_new();
	state->open = EVP_CIPHER_CTX_new();
	return state->seal && EVP_EncryptInit_ex(state->seal, cipher, NULL, key, NULL) &&
	       state->open && EVP_DecryptInit_ex(state->open, cipher, NULL, key, NULL);
}

static void release_cipher(void *opaque)
{
	struct cipher_state *state = opaque;

	EVP_CIPHER_CTX_free(state->seal);
	EVP_CIPHER_CTX_free(state->open);
}

static bool crypt_one(const struct message *message, bool open)
{
	const struct cipher_state *state = message->state;
	EVP_CIPHER_CTX *context = open ? state->open : state->seal;
	uint8_t *text = message->text, *icv = message->icv;
	int length, written = 0; /* OCB keeps a partial block back until the end. */

	return EVP_CipherInit_ex(context, NULL, NULL, NULL, message->nonce, !open) &&
	       EVP_CipherUpdate(context, NULL, &length, message->aad, (int)message->aad_bytes) &&
	       (!message->text_bytes ||
		EVP_CipherUpdate(context, text, &written, text, (int)message->text_bytes)) &&
	       (!open ||
		EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, MACSEC_ICV_BYTES, icv) > 0) &&
	       EVP_CipherFinal_ex(context, text + written, &length) &&
	       (open ||
		EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, MACSEC_ICV_BYTES, icv) > 0);
}

struct mac_state {
	EVP_MAC_CTX *context;
	uint8_t key[MACSEC_MAX_KEY_BYTES];
	size_t rekey_bytes; /* BLAKE2 needs its key again for each message. */
};

static bool expand_mac(const struct rival *rival, void *state, const uint8_t *key)
{
	const char *digest = names[rival->algorithm].digest;
	size_t icv_bytes = MACSEC_ICV_BYTES;
	size_t key_bytes = rival->algorithm == SIPHASH ? 16 : MACSEC_MAX_KEY_BYTES;
	OSSL_PARAM params[] = {
		digest ? OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)digest, 0)
		       : OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &icv_bytes),
		OSSL_PARAM_END,
	};
	EVP_MAC *algorithm = EVP_MAC_fetch(NULL, names[rival->algorithm].mac, NULL);
	struct mac_state *mac = state;

	mac->context = algorithm ? EVP_MAC_CTX_new(algorithm) : NULL;
	EVP_MAC_free(algorithm);
	memcpy(mac->key, key, key_bytes);
	mac->rekey_bytes =
		rival->algorithm == BLAKE2B || rival->algorithm == BLAKE2S ? key_bytes : 0;
	return mac->context && EVP_MAC_init(mac->context, key, key_bytes, params);
}

static void release_mac(void *state)
{
	EVP_MAC_CTX_free(((struct mac_state *)state)->context);
}

static bool authenticate_one(const struct message *message, bool open)
{
	struct mac_state *mac = message->state;
	uint8_t tag[EVP_MAX_MD_SIZE];
	size_t length;

	return EVP_MAC_init(mac->context, mac->rekey_bytes ? mac->key : NULL, mac->rekey_bytes,
			    NULL) &&
	       EVP_MAC_update(mac->context, message->aad - MAC_NONCE_BYTES,
			      MAC_NONCE_BYTES + message->aad_bytes) &&
	       EVP_MAC_final(mac->context, tag, &length, sizeof(tag)) &&
	       !finish_tag(message, tag, open);
}

static unsigned int run(const struct rival *rival, struct message *messages, unsigned int count,
			bool open)
{
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++)
		failed += !(rival->expand == expand_mac ? authenticate_one : crypt_one)(each, open);
	return failed;
}

void rivals_add_openssl(struct rivals *rivals, enum algorithm algorithm)
{
	struct rival rival = {.algorithm = algorithm, .run = run};

	if (algorithm >= ARRAY_SIZE(names) || (!names[algorithm].cipher && !names[algorithm].mac))
		return;
	rival.expand = names[algorithm].mac ? expand_mac : expand_cipher;
	rival.release = names[algorithm].mac ? release_mac : release_cipher;
	rival.state_bytes =
		names[algorithm].mac ? sizeof(struct mac_state) : sizeof(struct cipher_state);
	rival.version = OpenSSL_version(OPENSSL_VERSION_STRING);
	rivals_add(rivals, "openssl", rival.version, rival);
}
