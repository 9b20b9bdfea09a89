/* From what EAP exports to what MKA needs (802.1X 6.2.2). */
#ifndef MACSECD_EAP_KEYS_H
#define MACSECD_EAP_KEYS_H

#include "src/common/ethernet.h"
#include "src/mka/mkpdu.h"

/** RFC 5216 2.3 and RFC 9190 2.3. */
struct eap_keys {
	uint8_t msk[64];
	uint8_t session_id[65];
};

/** Fills cak->length bytes of @p cak. The two ports' addresses may come in either order. */
bool eap_derive_cak(const struct eap_keys *keys, const uint8_t one[ADDRESS_BYTES],
		    const uint8_t other[ADDRESS_BYTES], struct mka_key *cak, struct mka_ckn *ckn);

#endif
