/*
 * Finds a sender with a 64-bit PN again after 2^31 or more of its frames were missed, which the
 * standard's recovery rule (802.1AE 10.6.2) never does. Workers only copy a frame that is likely to
 * fail; another thread tries it under higher upper halves, at a rate that it chooses.
 */
#ifndef MACSEC_SECY_RESYNC_H
#define MACSEC_SECY_RESYNC_H

#include <stdatomic.h>

#include <macsec/secy.h>

/** Room for one frame. Zero it to begin. */
struct resync_sample {
	atomic_uint state;
	uint64_t sci;
	struct macsec_frame frame;
	uint8_t bytes[MACSEC_MAX_FRAME_BYTES];
};

/** Copies a frame that secy_parse() returned, unless a sample is waiting. Any thread may. */
void resync_offer(struct resync_sample *sample, const struct macsec_frame *frame);

bool resync_waiting(const struct resync_sample *sample);

/**
 * Takes the waiting sample and tries it under at most @p tries PNs. If one verifies, the SA moves
 * forward to it; the frame itself was dropped and stays so. One thread at a time.
 * @return That PN, with its SC in @p sci, or 0.
 */
uint64_t resync_search(struct resync_sample *sample, const struct macsec_secy *secy,
		       unsigned int tries, struct macsec_scratch *scratch, uint64_t *sci);

#endif
