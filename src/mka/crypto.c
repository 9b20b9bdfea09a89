/* No OpenSSL context outlives a call, so that no key rests outside locked memory. */
#include "src/mka/crypto.h"

#include <string.h>

#include <openssl/err.h>
#include <openssl/evp.h>

enum {
	KDF_INPUT_BYTES = 124,
	KEY_ID_BYTES = 16,
};

bool mka_cmac(const struct mka_key *key, const uint8_t *data, size_t length,
	      uint8_t mac[MKA_CMAC_BYTES])
{
	return EVP_Q_mac(NULL, "CMAC", NULL, key->length == 16 ? "AES-128-CBC" : "AES-256-CBC",
			 NULL, key->bytes, key->length, data, length, mac, MKA_CMAC_BYTES, NULL);
}

bool mka_kdf(const struct mka_key *key, const char *label, const uint8_t *context,
	     size_t context_bytes, struct mka_key *derived)
{
	uint8_t input[KDF_INPUT_BYTES];
	size_t label_bytes = strlen(label) + 1;
	size_t length = 1 + label_bytes + context_bytes + 2;

	if (length > sizeof(input))
		return false;
	memcpy(input + 1, label, label_bytes);
	memcpy(input + 1 + label_bytes, context, context_bytes);
	input[length - 2] = derived->length * 8 >> 8;
	input[length - 1] = derived->length * 8 & 0xff;
	for (size_t block = 0; block < derived->length / MKA_CMAC_BYTES; block++) {
		input[0] = block + 1;
		if (!mka_cmac(key, input, length, derived->bytes + block * MKA_CMAC_BYTES))
			return false;
	}
	return true;
}

bool mka_derive(const struct mka_key *cak, const uint8_t *ckn, size_t ckn_bytes,
		struct mka_key *ick, struct mka_key *kek)
{
	uint8_t id[KEY_ID_BYTES] = {0};

	memcpy(id, ckn, ckn_bytes < sizeof(id) ? ckn_bytes : sizeof(id));
	ick->length = cak->length;
	kek->length = cak->length;
	return mka_kdf(cak, "IEEE8021 ICK", id, sizeof(id), ick) &&
	       mka_kdf(cak, "IEEE8021 KEK", id, sizeof(id), kek);
}

static bool key_wrap(const struct mka_key *kek, bool wrap, const uint8_t *in, size_t in_bytes,
		     uint8_t *out)
{
	const EVP_CIPHER *cipher = kek->length == 16 ? EVP_aes_128_wrap() : EVP_aes_256_wrap();
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int out_bytes = 0;
	bool done = context && EVP_CipherInit_ex(context, cipher, NULL, kek->bytes, NULL, wrap) &&
		    EVP_CipherUpdate(context, out, &out_bytes, in, (int)in_bytes) > 0;

	EVP_CIPHER_CTX_free(context);
	ERR_clear_error();
	return done;
}

bool mka_wrap(const struct mka_key *kek, const struct mka_key *sak, uint8_t *wrapped)
{
	return key_wrap(kek, true, sak->bytes, sak->length, wrapped);
}

bool mka_unwrap(const struct mka_key *kek, const uint8_t *wrapped, struct mka_key *sak)
{
	return key_wrap(kek, false, wrapped, sak->length + MKA_WRAP_OVERHEAD, sak->bytes);
}
