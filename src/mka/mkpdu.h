/* The MKPDU on the wire (802.1X 11.11). No state, and no opinion on what a field says. */
#ifndef MACSECD_MKA_MKPDU_H
#define MACSECD_MKA_MKPDU_H

#include <string.h>

#include "src/mka/crypto.h"

enum {
	MKPDU_MAX_BYTES = 1514,
	MKPDU_MAX_LISTED = 96, /**< More peers than fit in a frame. */
	MKPDU_MAX_CKN_BYTES = 32,
	MKPDU_MAX_SUITES = 51, /**< All that fit in one TLV. */
	MKPDU_VERSION = 3,
};

/** The suite that a Distributed SAK implies when it names none. */
#define MKPDU_DEFAULT_SUITE UINT64_C(0x0080c20001000001)

/** A Member Identifier: the random name of one participant, until it restarts. */
struct mka_mi {
	uint8_t bytes[12];
};

/** A Key Identifier: the key server that made a SAK, and its number there. */
struct mka_ki {
	struct mka_mi server;
	uint32_t number;
};

struct mka_ckn {
	uint8_t bytes[MKPDU_MAX_CKN_BYTES];
	size_t length;
};

enum mka_confidentiality {
	MKA_INTEGRITY_ONLY,
	MKA_OFFSET_0,
	MKA_OFFSET_30,
	MKA_OFFSET_50,
};

struct mkpdu_peer_list {
	size_t count;
	struct mkpdu_peer {
		struct mka_mi mi;
		uint32_t mn;
	} peers[MKPDU_MAX_LISTED];
};

/** What the sender does with one SAK. All zero for an empty slot. */
struct mkpdu_key_use {
	struct mka_ki ki;
	uint8_t an;
	bool transmits;
	bool receives;
	uint64_t lowest_pn;
};

struct mkpdu_sak_use {
	bool present;
	bool delay_protect;
	bool extended;                /**< The XPN set carries the upper halves of the PNs. */
	struct mkpdu_key_use keys[2]; /**< The latest, then the old. */
};

struct mkpdu_distributed_sak {
	bool present;
	uint8_t an;
	enum mka_confidentiality confidentiality;
	uint32_t number;
	uint64_t suite;   /**< 0 if the server says to use no MACsec. */
	size_t key_bytes; /**< Of the SAK. */
	uint8_t wrapped[MKA_MAX_KEY_BYTES + MKA_WRAP_OVERHEAD];
};

/** The cipher suites that the sender can use (802.1X 11.12.3). It need not say. */
struct mkpdu_suites {
	size_t count;
	uint64_t ids[MKPDU_MAX_SUITES];
};

/** What MKA has no words for, in a TLV of our own. Other implementations skip it. */
struct mkpdu_extension {
	bool present;
	bool leaving;     /**< This is the sender's last MKPDU. */
	uint32_t replace; /**< The number of a SAK that it wants replaced, or 0. */
	uint64_t gateway; /**< Random, and the same on all links of one daemon. */
};

struct mkpdu {
	uint8_t destination[6];
	uint8_t source[6];
	uint16_t ethertype;

	uint8_t version;
	uint8_t priority;
	bool key_server;
	uint8_t capability;
	uint64_t sci;
	struct mka_mi mi;
	uint32_t mn;
	struct mka_ckn ckn;

	uint8_t server_ssci; /**< If not 0, the live list is in the order of SSCIs. */
	struct mkpdu_sak_use use;
	struct mkpdu_distributed_sak sak;
	struct mkpdu_suites suites;
	struct mkpdu_extension extension;
	bool icv_indicator;
	size_t icv_offset; /**< Set by decoding. */

	struct mkpdu_peer_list live;
	struct mkpdu_peer_list potential;
};

enum mkpdu_form {
	MKPDU_WELL_FORMED,
	MKPDU_OTHER_EAPOL,
	MKPDU_MALFORMED,
};

/** Reads any bytes safely. Believe nothing in @p mkpdu until mkpdu_is_authentic() agrees. */
enum mkpdu_form mkpdu_decode(const uint8_t *frame, size_t length, struct mkpdu *mkpdu);

bool mkpdu_is_authentic(const struct mkpdu *mkpdu, const uint8_t *frame, const struct mka_key *ick);

/** It may list 64 peers in all, and 4 suites. @return The length, or 0 if OpenSSL failed. */
size_t mkpdu_encode(const struct mkpdu *mkpdu, const struct mka_key *ick,
		    uint8_t frame[MKPDU_MAX_BYTES]);

static inline bool mka_mi_equal(const struct mka_mi *a, const struct mka_mi *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool mkpdu_lists(const struct mkpdu_peer_list *list, const struct mka_mi *mi)
{
	for (size_t i = 0; i < list->count; i++)
		if (mka_mi_equal(&list->peers[i].mi, mi))
			return true;
	return false;
}

static inline bool mka_ki_equal(const struct mka_ki *a, const struct mka_ki *b)
{
	return a->number == b->number && mka_mi_equal(&a->server, &b->server);
}

static inline bool mka_ckn_equal(const struct mka_ckn *a, const struct mka_ckn *b)
{
	return a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}

#endif
