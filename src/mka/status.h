/* What key agreement shows of itself, as of the last mka_advance(). It holds no secret. */
#ifndef MACSECD_MKA_STATUS_H
#define MACSECD_MKA_STATUS_H

#include "src/mka/mka.h"

/** Secure, or why not. */
enum mka_state {
	MKA_SECURE,
	MKA_NO_VALID_KEY,
	MKA_NO_PEER,
	MKA_UNKNOWN_CKN,
	MKA_WRONG_CAK,
	MKA_NOT_HEARD, /**< We hear a peer that does not hear us. */
	MKA_DUPLICATE_SCI,
	MKA_NO_KEY_SERVER,
	MKA_CIPHER_MISMATCH,
	MKA_CONFIDENTIALITY_MISMATCH,
	MKA_AWAITING_KEY,
	MKA_KEY_NOT_ACCEPTED, /**< We serve, and no member has installed our SAK. */
	MKA_PN_EXHAUSTED,
	MKA_GROUP_FULL,
	MKA_LOOPED,       /**< Another link of this daemon is live under our CAK. */
	MKA_KEY_UNUSABLE, /**< We send, and every peer has an obstacle. */
	MKA_UNCONFIRMED,  /**< Likewise, but it is only MKA_OBSTACLE_UNPROVEN. */
	MKA_STATE_COUNT,
};

/** Why a peer that reports our SAK as installed is not believed. */
enum mka_obstacle {
	MKA_OBSTACLE_NONE,
	MKA_OBSTACLE_CAPABILITY, /**< It advertises less than our confidentiality needs. */
	MKA_OBSTACLE_SUITE,      /**< It announces its suites, and ours is not among them. */
	MKA_OBSTACLE_FRAMES,     /**< Its frames fail under the SAK, and none has ever verified. */
	MKA_OBSTACLE_UNPROVEN,   /**< Its MKA is older than our suite, and it has sent no frame. */
};

/** Each frame received lands in exactly one of those from MKA_MKPDUS_ACCEPTED to _NO_ROOM. */
enum mka_counter {
	MKA_MKPDUS_SENT,
	MKA_MKPDUS_ACCEPTED,
	MKA_MKPDUS_MALFORMED,
	MKA_MKPDUS_NOT_MKA,
	MKA_MKPDUS_UNKNOWN_CKN,
	MKA_MKPDUS_BAD_ICV,
	MKA_MKPDUS_REPLAYED,
	MKA_MKPDUS_NO_ROOM,
	MKA_SAKS_GENERATED,
	MKA_SAKS_ACCEPTED,
	MKA_SAKS_REFUSED,
	MKA_COUNTER_COUNT,
};

struct mka_status {
	enum mka_state state;
	struct mka_ckn unknown_ckn; /**< The last heard, for MKA_UNKNOWN_CKN. */
	uint64_t offered_suite;     /**< For the mismatches; 0 if the server wants no MACsec. */
	enum mka_confidentiality offered_confidentiality;

	struct mka_times times;
	bool rekey_overdue; /**< A new SAK has been due for mka_rekey_patience_ms(). */

	/* What is amiss with some peer, and then one such peer for each. */
	bool has_late_peer; /**< Delay protection refuses all its frames. */
	bool has_slow_peer; /**< It has lately expired between two of its hellos. */
	bool turns_away;    /**< It wants to join, and the group is full. */
	enum mka_obstacle obstacle;
	uint64_t late_sci;
	uint64_t slow_sci;
	uint64_t turned_away_sci;
	uint64_t obstacle_sci;

	/* Of the CAK under which SAKs are agreed. ckn.length is 0 until one has a live peer. */
	struct mka_ckn ckn;
	bool retiring;
	struct mka_mi mi;
	size_t live_peers;
	bool has_key_server;
	bool is_key_server;
	uint64_t key_server_sci;

	uint64_t counters[MKA_COUNTER_COUNT];
};

enum mka_cak_state {
	MKA_CAK_ACTIVE,   /**< SAKs are agreed under it. */
	MKA_CAK_STANDBY,  /**< Valid, and offered to peers. */
	MKA_CAK_RETIRING, /**< Ended or removed, and within MKA_CAK_GRACE_MS. */
	MKA_CAK_PENDING,
	MKA_CAK_EXPIRED,
};

struct mka_cak_status {
	struct mka_ckn ckn;
	enum mka_cak_state state;
	bool fallback;
	size_t live_peers;
	size_t peer_count;
	struct mka_peer_status {
		uint64_t sci;
		struct mka_mi mi;
		uint8_t priority;
		bool live;
	} peers[MKA_MAX_HEARD];
};

void mka_status(const struct mka *mka, struct mka_status *status);

struct mka_cak_use {
	bool has_member;
	bool transmits; /**< With a SAK that was agreed under it. */
};

/** How far a CAK from mka_add_derived() has come. */
struct mka_cak_use mka_derived_use(const struct mka *mka, const struct mka_ckn *ckn);

/** Counts through the CAKs, in the order of the chain. @return false past the last. */
bool mka_cak_status(const struct mka *mka, size_t index, struct mka_cak_status *status);

#endif
