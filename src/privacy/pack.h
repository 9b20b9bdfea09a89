/* Packing frames into MPPDUs, on plain buffers: no I/O, no clock and no allocation. */
#ifndef MACSECD_PRIVACY_PACK_H
#define MACSECD_PRIVACY_PACK_H

#include "src/privacy/mppdu.h"

enum {
	MIN_FRAGMENT_BYTES = 64,
	PAD_STEP_BYTES = 64,
	/** With this much room any frame gets on: it fits whole, or is long enough to cut. */
	MIN_MPPDU_ROOM = ETHERNET_HEADER_BYTES + COMPONENT_HEADER_BYTES + 3 * MIN_FRAGMENT_BYTES,
};

/** One sender. Zero it, and start its sequence numbers anywhere. */
struct packer {
	struct packer_class {
		uint32_t sequence; /**< Of the next fragment. */
		uint32_t packed;   /**< How much of the frame in hand has gone. */
	} classes[CLASS_COUNT];
	uint64_t counters[PRIVACY_COUNTERS]; /**< Other threads use shared_read(). */
};

/** An MPPDU that is being written. */
struct mppdu {
	uint8_t *data;
	uint32_t room;
	uint32_t length;
	uint32_t user_bytes;
	/* Counted when it ends. */
	uint32_t whole_frames;
	uint32_t ended_frames; /**< Whole, or by their last fragment, */
	uint32_t ended_bytes;  /**< and their full lengths. */
};

/** @p room is at least MIN_MPPDU_ROOM, and counts the addresses. */
struct mppdu mppdu_begin(uint8_t *data, uint32_t room, const uint8_t addresses[ADDRESSES_BYTES]);

/* Two steps of mppdu_add(), which is inline for the sake of short frames. */

/** @return Where the component's @p length bytes go. */
static inline uint8_t *mppdu_add_component(struct mppdu *mppdu, enum component_type type,
					   uint32_t length)
{
	uint8_t *header = mppdu->data + mppdu->length;

	mppdu->length += COMPONENT_HEADER_BYTES + length;
	store_be16(header, type << COMPONENT_LENGTH_BITS | length);
	return header + COMPONENT_HEADER_BYTES;
}

/** @return Whether it was the frame's last. */
bool mppdu_add_fragment(struct mppdu *mppdu, struct packer *packer, enum frame_class frame_class,
			const uint8_t *frame, uint32_t length);

/**
 * Packs what fits of a frame of at least 14 bytes. One that would fit the next MPPDU whole is cut
 * only with @p fill.
 * @return Whether all of it has gone. If not, it must be the next of its class to be offered.
 */
static inline bool mppdu_add(struct mppdu *mppdu, struct packer *packer,
			     enum frame_class frame_class, const uint8_t *frame, uint32_t length,
			     bool fill)
{
	const bool begun = packer->classes[frame_class].packed > 0;
	const uint32_t whole = COMPONENT_HEADER_BYTES + length;
	const bool must_cut = begun || ETHERNET_HEADER_BYTES + whole > mppdu->room;

	if (!begun && mppdu->length + whole <= mppdu->room) {
		uint8_t *place = mppdu_add_component(mppdu, COMPONENT_FRAME, length);

		/* For the shortest frames, a call would cost more than the copy. */
		if (length >= 32 && length <= 64) {
			memcpy(place, frame, 32);
			memcpy(place + length - 32, frame + length - 32, 32);
		} else {
			memcpy(place, frame, length);
		}
		mppdu->user_bytes += length;
		mppdu->whole_frames++;
	} else if (!(must_cut || fill) ||
		   !mppdu_add_fragment(mppdu, packer, frame_class, frame, length)) {
		return false;
	}
	mppdu->ended_frames++;
	mppdu->ended_bytes += length;
	return true;
}

/** Pads the MPPDU to @p least_bytes, if it is shorter, and counts it. @return Its length. */
uint32_t mppdu_end(struct mppdu *mppdu, struct packer *packer, uint32_t least_bytes);

/** The first length from @p length up that the standard's padding "to-64" allows. */
static inline uint32_t mppdu_next_step(uint32_t length)
{
	const uint32_t headers = ETHERNET_HEADER_BYTES + COMPONENT_HEADER_BYTES;

	return headers + (length + PAD_STEP_BYTES - 1 - headers) / PAD_STEP_BYTES * PAD_STEP_BYTES;
}

#endif
