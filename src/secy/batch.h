/* Hands a burst's pending frames to their kernel, which takes one key at a time or several. */
#ifndef MACSEC_SECY_BATCH_H
#define MACSEC_SECY_BATCH_H

#include "ciphers/key.h"

enum {
	/** With more peers than this, what a frame needs of its SA is seldom in a near cache. */
	CACHED_PEERS = 128
};

/** The frames of a burst that have no verdict yet, in their order. */
struct batch {
	unsigned int count;
	bool one_key;
	struct macsec_frame *frames[MACSEC_BURST_MAX];
};

/** A frame's sa must point to a pointer to its key, as it does to a struct sa. */
static inline const struct key *frame_key(const struct macsec_frame *frame)
{
	return *(struct key *const *)frame->sa;
}

void batch_gather(struct batch *batch, struct macsec_frame *frames, unsigned int count);

/**
 * As key_seal() and key_open(), for keys of one kernel. The result has a bit for each frame.
 * @p peers is how many SCs may have sent them.
 */
uint32_t batch_seal(const struct batch *batch, struct macsec_scratch *scratch);
uint32_t batch_open(const struct batch *batch, size_t peers, struct macsec_scratch *scratch);

#endif
