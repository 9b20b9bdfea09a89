#include "src/secy/resync.h"

#include "src/secy/sectag.h"
#include "src/secy/secy.h"

enum {
	SAMPLE_EMPTY,
	SAMPLE_FILLING,
	SAMPLE_FULL
};

/* 2^20 upper halves are 2^52 frames: years at the fastest rate. Then the sweep starts again. */
enum {
	SWEEP_LIMIT = 1 << 20
};

void resync_offer(struct resync_sample *sample, const struct macsec_frame *frame)
{
	const struct sa *sa = frame->sa;
	unsigned int empty = SAMPLE_EMPTY;

	if (sample->state != SAMPLE_EMPTY ||
	    !atomic_compare_exchange_strong(&sample->state, &empty, SAMPLE_FILLING))
		return;
	sample->sci = sa->channel->sci;
	sample->frame = *frame;
	sample->frame.data = sample->bytes;
	memcpy(sample->bytes, frame->data, frame->length);
	sample->state = SAMPLE_FULL;
}

bool resync_waiting(const struct resync_sample *sample)
{
	return sample->state == SAMPLE_FULL;
}

/*
 * Half of the tries go to the nearest upper halves, where the sender most likely is, so that no
 * forged sample can make the search miss it. The others sweep on from where they stopped.
 */
static uint64_t search(const struct resync_sample *sample, const struct sa *sa, unsigned int tries,
		       struct macsec_scratch *scratch)
{
	uint64_t last_pn = rx_state_last_pn(sa->rx);
	uint64_t nearest = (last_pn & ~(uint64_t)UINT32_MAX) | (uint32_t)sample->frame.pn;

	for (uint64_t i = 0; i < tries; i++) {
		uint64_t step =
			i < tries / 2 ? i : tries / 2 + sa->rx->resync_cursor++ % SWEEP_LIMIT;
		uint64_t pn = nearest + (step << 32);

		/* Forward only: an old frame, or a PN that wrapped, must never move the SA. */
		if (pn > last_pn && pn != sample->frame.pn &&
		    sa_verifies_copy(sa, &sample->frame, pn, scratch))
			return pn;
	}
	return 0;
}

uint64_t resync_search(struct resync_sample *sample, const struct macsec_secy *secy,
		       unsigned int tries, struct macsec_scratch *scratch, uint64_t *sci)
{
	const struct sa *sa = secy_find_rx_sa(secy, sample->sci, sample->frame.tci & TCI_AN);
	bool failing = sa && sa_is_failing(sa);
	uint64_t pn = failing ? search(sample, sa, tries, scratch) : 0;

	if (pn) {
		shared_raise(&sa->rx->found_pn, pn);
		rx_state_set_floor(sa->rx, pn);
		sa->rx->resync_cursor = 0;
	}
	*sci = sample->sci;
	sample->state = SAMPLE_EMPTY;
	return pn;
}
