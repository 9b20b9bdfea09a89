/* Taking frames out of MPPDUs, on plain buffers: no I/O, no clock and no allocation. */
#ifndef MACSECD_PRIVACY_UNPACK_H
#define MACSECD_PRIVACY_UNPACK_H

#include "src/privacy/mppdu.h"

enum {
	/** Frames that may be half received at once. A peer has at most one in each class. */
	REASSEMBLY_SLOTS = 512,
	/** For a frame's next fragment. That is two full MPPDUs at 64 kb/s. */
	REASSEMBLY_PATIENCE_MS = 400,
};

/** Who sent an MPPDU that has been verified, and when it came. */
struct mppdu_origin {
	uint64_t sci;
	uint64_t pn;
	uint64_t at_ms;
	unsigned int an;
};

/** One receiver. Zero it. Only as much of it is touched as is in use at once. */
struct reassembly {
	uint64_t counters[PRIVACY_COUNTERS]; /**< Other threads use shared_read(). */
	unsigned int slots_used;             /**< None from here on holds anything. */
	struct partial_frame {
		struct mppdu_origin origin; /**< Of its latest fragment. */
		uint32_t sequence;          /**< Likewise. */
		uint32_t length;
		enum frame_class frame_class;
		bool in_use;
	} slots[REASSEMBLY_SLOTS];
	uint8_t frames[REASSEMBLY_SLOTS][MAX_USER_FRAME_BYTES];
};

/** An MPPDU that is being read. Zeroed, it is at its end. */
struct mppdu_reader {
	const uint8_t *next;
	uint32_t left;
	uint32_t pad_bytes;
	uint32_t longest_frame;
	struct mppdu_origin origin;
};

/** For a frame that is_mppdu(). Fragments are put together up to @p mtu and USER_FRAME_OVERHEAD. */
struct mppdu_reader mppdu_open(const uint8_t *mppdu, uint32_t length, struct mppdu_origin origin,
			       uint32_t mtu);

/**
 * The next frame that the MPPDU holds or completes, of at least 14 bytes. It lasts until the next
 * call. Any bytes may be read safely. Read on to the end, which also counts the MPPDU.
 */
struct user_frame mppdu_next_frame(struct mppdu_reader *reader, struct reassembly *reassembly);

/** Discards the frames whose next fragment is overdue. Call it before opening a later MPPDU. */
void reassembly_expire(struct reassembly *reassembly, uint64_t now_ms);

#endif
