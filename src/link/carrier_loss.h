/* Frames that a peer sent and that never came, as the gaps in its PNs tell. */
#ifndef MACSECD_LINK_CARRIER_LOSS_H
#define MACSECD_LINK_CARRIER_LOSS_H

#include <stdint.h>

enum {
	/** A gap stays open for at least this long, since a frame may only have been overtaken. */
	CARRIER_LOSS_PERIOD_MS = 500
};

/** Zero it to begin. */
struct carrier_loss {
	uint64_t frames;  /**< It never falls. */
	uint64_t skipped; /**< As of the last count. */
	uint64_t surplus; /**< Frames that filled gaps which were never counted, or too late. */
	uint64_t counted_ms;
};

/**
 * Counts as lost what had been skipped by the previous call and is still missing. Both arguments
 * are totals: @p filled of the @p skipped PNs have come since, or are missing for another reason.
 */
static inline void carrier_loss_count(struct carrier_loss *loss, uint64_t skipped, uint64_t filled)
{
	const uint64_t open = skipped - loss->frames;

	if (filled - loss->surplus > open)
		loss->surplus = filled - open;
	if (loss->skipped > loss->frames + filled - loss->surplus)
		loss->frames = loss->skipped - (filled - loss->surplus);
	loss->skipped = skipped;
}

#endif
