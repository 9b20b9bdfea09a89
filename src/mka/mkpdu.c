#include "src/mka/mkpdu.h"

#include <openssl/crypto.h>

enum {
	EAPOL_VERSION = 3,
	EAPOL_MKA = 5,
	EAPOL_BODY_OFFSET = 18,
	ALGORITHM_AGILITY = 0x0080c201, /* 802.1X Table 9-1: AES-CMAC and AES Key Wrap */

	SET_HEADER_BYTES = 4,
	BASIC_FIXED_BYTES = 28,
	PEER_BYTES = 16,
	SAK_USE_BYTES = 40,
	DEFAULT_SAK_BYTES = 28,
	NAMED_SAK_FIXED_BYTES = 12 + MKA_WRAP_OVERHEAD,
	XPN_BYTES = 8,
	TLV_HEADER_BYTES = 2,
	SUITE_ENTRY_BYTES = 10,
	EXTENSION_BYTES = 17,

	FLAG_KEY_SERVER = 0x80,
	FLAG_MACSEC_DESIRED = 0x40,
	FLAG_DELAY_PROTECT = 0x10,
	FLAG_LEAVING = 0x01,

	/* 802.1X Table 11-8 */
	TLV_CIPHER_SUITES = 112,
	TLV_ORGANIZATION = 127,
	/* An OUI and a subtype. Like our suites' identifiers, it is locally administered. */
	EXTENSION_ID = 0x024d5344,
};

/* 802.1X Table 11-7 */
enum set_type {
	SET_LIVE_PEERS = 1,
	SET_POTENTIAL_PEERS = 2,
	SET_SAK_USE = 3,
	SET_DISTRIBUTED_SAK = 4,
	SET_ANNOUNCEMENT = 7,
	SET_XPN = 8,
	SET_ICV_INDICATOR = 255,
};

/* GCM-AES-128 as 802.1AE-2006 misprinted it. */
#define OLD_DEFAULT_SUITE UINT64_C(0x0080020001000001)

struct set {
	uint8_t type; /* In the Basic set, the version. */
	uint8_t octet;
	uint8_t flags;
	size_t length;
	const uint8_t *body;
};

static size_t padded(size_t length)
{
	return (length + 3) & ~(size_t)3;
}

static uint64_t take_number(const uint8_t **at, size_t bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | *(*at)++;
	return value;
}

static void take_bytes(const uint8_t **at, void *to, size_t bytes)
{
	memcpy(to, *at, bytes);
	*at += bytes;
}

/* At least a header lies before @p end. @return false if the body does not. */
static bool take_set(const uint8_t **at, const uint8_t *end, struct set *set)
{
	set->type = take_number(at, 1);
	set->octet = take_number(at, 1);
	set->flags = **at & 0xf0;
	set->length = take_number(at, 2) & 0xfff;
	set->body = *at;
	if (padded(set->length) > (size_t)(end - *at))
		return false;
	*at += padded(set->length);
	return true;
}

static uint64_t take_suite(const uint8_t **at)
{
	const uint64_t id = take_number(at, 8);

	return id == OLD_DEFAULT_SUITE ? MKPDU_DEFAULT_SUITE : id;
}

static bool decode_basic(struct set set, struct mkpdu *mkpdu)
{
	if (set.type == 0 || set.length <= BASIC_FIXED_BYTES ||
	    set.length > BASIC_FIXED_BYTES + MKPDU_MAX_CKN_BYTES)
		return false;
	mkpdu->version = set.type;
	mkpdu->priority = set.octet;
	mkpdu->key_server = set.flags & FLAG_KEY_SERVER;
	mkpdu->capability = set.flags >> 4 & 3;
	mkpdu->sci = take_number(&set.body, 8);
	take_bytes(&set.body, &mkpdu->mi, sizeof(mkpdu->mi));
	mkpdu->mn = take_number(&set.body, 4);
	if (take_number(&set.body, 4) != ALGORITHM_AGILITY)
		return false;
	mkpdu->ckn.length = set.length - BASIC_FIXED_BYTES;
	take_bytes(&set.body, mkpdu->ckn.bytes, mkpdu->ckn.length);
	return true;
}

static bool decode_peers(struct set set, struct mkpdu_peer_list *list)
{
	if (set.length % PEER_BYTES || set.length / PEER_BYTES > MKPDU_MAX_LISTED)
		return false;
	list->count = set.length / PEER_BYTES;
	for (size_t i = 0; i < list->count; i++) {
		take_bytes(&set.body, &list->peers[i].mi, sizeof(struct mka_mi));
		list->peers[i].mn = take_number(&set.body, 4);
	}
	return true;
}

static bool decode_sak_use(struct set set, struct mkpdu_sak_use *use)
{
	if (set.length < SAK_USE_BYTES)
		return set.length == 0;
	use->present = true;
	use->delay_protect = set.flags & FLAG_DELAY_PROTECT;
	for (size_t i = 0; i < 2; i++) {
		struct mkpdu_key_use *key = &use->keys[i];
		unsigned int bits = i == 0 ? set.octet >> 4 : set.octet & 0xf;

		key->an = bits >> 2;
		key->transmits = bits & 2;
		key->receives = bits & 1;
		take_bytes(&set.body, &key->ki.server, sizeof(struct mka_mi));
		key->ki.number = take_number(&set.body, 4);
		key->lowest_pn |= take_number(&set.body, 4);
	}
	return true;
}

static bool decode_distributed_sak(struct set set, struct mkpdu_distributed_sak *sak)
{
	sak->present = true;
	sak->an = set.octet >> 6;
	sak->confidentiality = set.octet >> 4 & 3;
	if (set.length < DEFAULT_SAK_BYTES)
		return set.length == 0;
	sak->number = take_number(&set.body, 4);
	sak->suite = MKPDU_DEFAULT_SUITE;
	sak->key_bytes = 16;
	if (set.length > DEFAULT_SAK_BYTES) {
		sak->suite = take_suite(&set.body);
		sak->key_bytes = set.length - NAMED_SAK_FIXED_BYTES;
	}
	if (sak->key_bytes != 16 && sak->key_bytes != 32)
		return false;
	take_bytes(&set.body, sak->wrapped, sak->key_bytes + MKA_WRAP_OVERHEAD);
	return true;
}

static bool decode_xpn(struct set set, struct mkpdu_sak_use *use)
{
	if (set.length < XPN_BYTES)
		return false;
	use->extended = true;
	for (size_t i = 0; i < 2; i++)
		use->keys[i].lowest_pn |= take_number(&set.body, 4) << 32;
	return true;
}

static void decode_suites(const uint8_t *at, size_t length, struct mkpdu_suites *suites)
{
	suites->count = length / SUITE_ENTRY_BYTES;
	for (size_t i = 0; i < suites->count; i++) {
		at += 2; /* Its capability, which the Basic set has too. */
		suites->ids[i] = take_suite(&at);
	}
}

static void decode_extension(const uint8_t *at, size_t length, struct mkpdu_extension *extension)
{
	if (length < EXTENSION_BYTES || take_number(&at, 4) != EXTENSION_ID)
		return;
	extension->present = true;
	extension->leaving = take_number(&at, 1) & FLAG_LEAVING;
	extension->replace = take_number(&at, 4);
	extension->gateway = take_number(&at, 8);
}

/* 802.1X 11.12. It is only advice, so a TLV that is cut short spoils nothing else. */
static void decode_announcement(struct set set, struct mkpdu *mkpdu)
{
	const uint8_t *at = set.body, *end = set.body + set.length;

	while (end - at >= TLV_HEADER_BYTES) {
		const unsigned int header = take_number(&at, TLV_HEADER_BYTES);
		const size_t length = header & 0x1ff;

		if (length > (size_t)(end - at))
			return;
		if (header >> 9 == TLV_CIPHER_SUITES)
			decode_suites(at, length, &mkpdu->suites);
		else if (header >> 9 == TLV_ORGANIZATION)
			decode_extension(at, length, &mkpdu->extension);
		at += length;
	}
}

static bool decode_set(struct set set, struct mkpdu *mkpdu)
{
	switch (set.type) {
	case SET_LIVE_PEERS:
		mkpdu->server_ssci = mkpdu->version >= 3 ? set.octet : 0;
		return decode_peers(set, &mkpdu->live);
	case SET_POTENTIAL_PEERS:
		return decode_peers(set, &mkpdu->potential);
	case SET_SAK_USE:
		return decode_sak_use(set, &mkpdu->use);
	case SET_DISTRIBUTED_SAK:
		return decode_distributed_sak(set, &mkpdu->sak);
	case SET_ANNOUNCEMENT:
		decode_announcement(set, mkpdu);
		return true;
	case SET_XPN:
		return decode_xpn(set, &mkpdu->use);
	default:
		return true; /* 802.1X 11.11.4: unknown sets are skipped. */
	}
}

static bool decode_sets(const uint8_t *at, const uint8_t *icv, struct mkpdu *mkpdu)
{
	bool seen[UINT8_MAX + 1] = {false};
	struct set set;

	if (!take_set(&at, icv, &set) || !decode_basic(set, mkpdu))
		return false;
	/* The body of the ICV indicator is the ICV itself. */
	while (at < icv && *at != SET_ICV_INDICATOR) {
		if (!take_set(&at, icv, &set))
			return false;
		if (!seen[set.type] && !decode_set(set, mkpdu))
			return false;
		seen[set.type] = true;
	}
	mkpdu->icv_indicator = at < icv;
	return true;
}

enum mkpdu_form mkpdu_decode(const uint8_t *frame, size_t length, struct mkpdu *mkpdu)
{
	const uint8_t *at = frame;

	if (length < EAPOL_BODY_OFFSET)
		return MKPDU_MALFORMED;
	memset(mkpdu, 0, sizeof(*mkpdu));
	take_bytes(&at, mkpdu->destination, sizeof(mkpdu->destination));
	take_bytes(&at, mkpdu->source, sizeof(mkpdu->source));
	mkpdu->ethertype = take_number(&at, 2);
	at++; /* 802.1X 11.5: any EAPOL version is read as ours. */
	if (take_number(&at, 1) != EAPOL_MKA)
		return MKPDU_OTHER_EAPOL;

	/* 802.1X 11.11.2. Padding may follow the body, so only its length locates the ICV. */
	size_t body_bytes = take_number(&at, 2);

	if (body_bytes % 4 || body_bytes < SET_HEADER_BYTES + MKA_CMAC_BYTES ||
	    body_bytes > length - EAPOL_BODY_OFFSET)
		return MKPDU_MALFORMED;
	mkpdu->icv_offset = EAPOL_BODY_OFFSET + body_bytes - MKA_CMAC_BYTES;
	return decode_sets(at, frame + mkpdu->icv_offset, mkpdu) ? MKPDU_WELL_FORMED
								 : MKPDU_MALFORMED;
}

bool mkpdu_is_authentic(const struct mkpdu *mkpdu, const uint8_t *frame, const struct mka_key *ick)
{
	uint8_t icv[MKA_CMAC_BYTES];

	return mka_cmac(ick, frame, mkpdu->icv_offset, icv) &&
	       CRYPTO_memcmp(icv, frame + mkpdu->icv_offset, sizeof(icv)) == 0;
}

static void put_number(uint8_t **at, uint64_t value, size_t bytes)
{
	while (bytes--)
		*(*at)++ = value >> 8 * bytes;
}

static void put_bytes(uint8_t **at, const void *from, size_t bytes)
{
	memcpy(*at, from, bytes);
	*at += bytes;
}

static void put_header(uint8_t **at, uint8_t type, uint8_t octet, uint8_t flags, size_t length)
{
	put_number(at, type, 1);
	put_number(at, octet, 1);
	put_number(at, (size_t)flags << 8 | length, 2);
}

static void encode_basic(uint8_t **at, const struct mkpdu *mkpdu)
{
	put_header(at, mkpdu->version, mkpdu->priority,
		   (mkpdu->key_server ? FLAG_KEY_SERVER : 0) | FLAG_MACSEC_DESIRED |
			   mkpdu->capability << 4,
		   BASIC_FIXED_BYTES + mkpdu->ckn.length);
	put_number(at, mkpdu->sci, 8);
	put_bytes(at, &mkpdu->mi, sizeof(mkpdu->mi));
	put_number(at, mkpdu->mn, 4);
	put_number(at, ALGORITHM_AGILITY, 4);
	put_bytes(at, mkpdu->ckn.bytes, mkpdu->ckn.length);
	put_number(at, 0, padded(mkpdu->ckn.length) - mkpdu->ckn.length);
}

static void encode_peers(uint8_t **at, enum set_type type, uint8_t octet,
			 const struct mkpdu_peer_list *list)
{
	if (list->count == 0)
		return;
	put_header(at, type, octet, 0, list->count * PEER_BYTES);
	for (size_t i = 0; i < list->count; i++) {
		put_bytes(at, &list->peers[i].mi, sizeof(struct mka_mi));
		put_number(at, list->peers[i].mn, 4);
	}
}

static uint8_t key_use_bits(const struct mkpdu_key_use *key)
{
	return key->an << 2 | key->transmits << 1 | key->receives;
}

static void encode_sak_use(uint8_t **at, const struct mkpdu_sak_use *use)
{
	put_header(at, SET_SAK_USE, key_use_bits(&use->keys[0]) << 4 | key_use_bits(&use->keys[1]),
		   use->delay_protect ? FLAG_DELAY_PROTECT : 0, SAK_USE_BYTES);
	for (size_t i = 0; i < 2; i++) {
		put_bytes(at, &use->keys[i].ki.server, sizeof(struct mka_mi));
		put_number(at, use->keys[i].ki.number, 4);
		put_number(at, use->keys[i].lowest_pn, 4);
	}
}

static void encode_distributed_sak(uint8_t **at, const struct mkpdu_distributed_sak *sak)
{
	/* wpa_supplicant knows the default suite only by its absence. */
	bool named = sak->suite != MKPDU_DEFAULT_SUITE;

	put_header(at, SET_DISTRIBUTED_SAK, sak->an << 6 | sak->confidentiality << 4, 0,
		   named ? NAMED_SAK_FIXED_BYTES + sak->key_bytes : DEFAULT_SAK_BYTES);
	put_number(at, sak->number, 4);
	if (named)
		put_number(at, sak->suite, 8);
	put_bytes(at, sak->wrapped, sak->key_bytes + MKA_WRAP_OVERHEAD);
}

static void encode_announcement(uint8_t **at, const struct mkpdu *mkpdu)
{
	const struct mkpdu_extension *extension = &mkpdu->extension;
	uint8_t *header = *at, *body = *at + SET_HEADER_BYTES;

	*at = body;
	if (mkpdu->suites.count)
		put_number(at, TLV_CIPHER_SUITES << 9 | mkpdu->suites.count * SUITE_ENTRY_BYTES, 2);
	for (size_t i = 0; i < mkpdu->suites.count; i++) {
		put_number(at, mkpdu->capability, 2);
		put_number(at, mkpdu->suites.ids[i], 8);
	}
	if (extension->present) {
		put_number(at, TLV_ORGANIZATION << 9 | EXTENSION_BYTES, 2);
		put_number(at, EXTENSION_ID, 4);
		put_number(at, extension->leaving ? FLAG_LEAVING : 0, 1);
		put_number(at, extension->replace, 4);
		put_number(at, extension->gateway, 8);
	}

	const size_t length = *at - body;

	put_header(&header, SET_ANNOUNCEMENT, 0, 0, length);
	put_number(at, 0, padded(length) - length);
}

static void encode_xpn(uint8_t **at, const struct mkpdu_sak_use *use)
{
	put_header(at, SET_XPN, 0, 0, XPN_BYTES);
	for (size_t i = 0; i < 2; i++)
		put_number(at, use->keys[i].lowest_pn >> 32, 4);
}

size_t mkpdu_encode(const struct mkpdu *mkpdu, const struct mka_key *ick,
		    uint8_t frame[MKPDU_MAX_BYTES])
{
	uint8_t *header = frame;
	uint8_t *at = frame + EAPOL_BODY_OFFSET;

	encode_basic(&at, mkpdu);
	encode_peers(&at, SET_LIVE_PEERS, mkpdu->server_ssci, &mkpdu->live);
	encode_peers(&at, SET_POTENTIAL_PEERS, 0, &mkpdu->potential);
	if (mkpdu->use.present)
		encode_sak_use(&at, &mkpdu->use);
	if (mkpdu->sak.present)
		encode_distributed_sak(&at, &mkpdu->sak);
	if (mkpdu->suites.count || mkpdu->extension.present)
		encode_announcement(&at, mkpdu);
	if (mkpdu->use.extended)
		encode_xpn(&at, &mkpdu->use);
	if (mkpdu->icv_indicator)
		put_header(&at, SET_ICV_INDICATOR, 0, 0, MKA_CMAC_BYTES);

	size_t icv_offset = at - frame;

	put_bytes(&header, mkpdu->destination, sizeof(mkpdu->destination));
	put_bytes(&header, mkpdu->source, sizeof(mkpdu->source));
	put_number(&header, mkpdu->ethertype, 2);
	put_number(&header, EAPOL_VERSION, 1);
	put_number(&header, EAPOL_MKA, 1);
	put_number(&header, icv_offset + MKA_CMAC_BYTES - EAPOL_BODY_OFFSET, 2);
	return mka_cmac(ick, frame, icv_offset, at) ? icv_offset + MKA_CMAC_BYTES : 0;
}
