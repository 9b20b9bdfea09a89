/* Sorts a burst by SA, since a kernel takes frames under one key. */
#ifndef MACSEC_SECY_BATCH_H
#define MACSEC_SECY_BATCH_H

#include <macsec/frame.h>

struct batches {
	unsigned int count;
	/** Batch i is from frames[starts[i]] until before frames[starts[i + 1]]. */
	uint8_t starts[MACSEC_BURST_MAX + 1];
	struct macsec_frame *frames[MACSEC_BURST_MAX];
};

/** Gathers the frames that have no verdict yet. Each batch keeps its frames in their order. */
void batches_gather(struct batches *batches, struct macsec_frame *frames, unsigned int count);

static inline struct macsec_frame *const *batch_frames(const struct batches *batches,
						       unsigned int i)
{
	return &batches->frames[batches->starts[i]];
}

static inline unsigned int batch_size(const struct batches *batches, unsigned int i)
{
	return batches->starts[i + 1] - batches->starts[i];
}

#endif
