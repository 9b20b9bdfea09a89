#include "src/eap/keys.h"

#include <openssl/crypto.h>

enum {
	CKN_BYTES = 16
};

bool eap_derive_cak(const struct eap_keys *keys, const uint8_t one[ADDRESS_BYTES],
		    const uint8_t other[ADDRESS_BYTES], struct mka_key *cak, struct mka_ckn *ckn)
{
	const bool in_order = memcmp(one, other, ADDRESS_BYTES) < 0;
	uint8_t context[sizeof(keys->session_id) + ADDRESSES_BYTES];
	uint8_t *addresses = mempcpy(context, keys->session_id, sizeof(keys->session_id));
	struct mka_key msk = {.length = cak->length}, name = {.length = CKN_BYTES};

	memcpy(addresses, in_order ? one : other, ADDRESS_BYTES);
	memcpy(addresses + ADDRESS_BYTES, in_order ? other : one, ADDRESS_BYTES);
	memcpy(msk.bytes, keys->msk, msk.length);

	const bool derived = mka_kdf(&msk, "IEEE8021 EAP CAK", addresses, ADDRESSES_BYTES, cak) &&
			     mka_kdf(&msk, "IEEE8021 EAP CKN", context, sizeof(context), &name);

	OPENSSL_cleanse(&msk, sizeof(msk));
	*ckn = (struct mka_ckn){.length = CKN_BYTES};
	memcpy(ckn->bytes, name.bytes, CKN_BYTES);
	return derived;
}
