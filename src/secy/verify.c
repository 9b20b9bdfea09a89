/* Secure frame verification (802.1AE 10.6), from the ICV check on. */
#include "src/secy/batch.h"
#include "src/secy/fetch.h"
#include "src/secy/passes.h"
#include "src/secy/sectag.h"
#include "src/secy/secy.h"

/* 10.6.4: a frame that is not valid passes only if it is readable and validation is not strict. */
enum macsec_verdict secy_failure_verdict(const struct macsec_secy *secy,
					 const struct macsec_frame *frame)
{
	if (secy->settings.validate == MACSEC_VALIDATE_STRICT || frame->tci & TCI_CHANGED)
		return MACSEC_IN_NOT_VALID;
	return secy->settings.validate == MACSEC_VALIDATE_CHECK ? MACSEC_IN_INVALID
								: MACSEC_IN_UNCHECKED;
}

/* A frame that verifies stays pending until the replay check. */
void secy_open(const struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count,
	       struct macsec_scratch *scratch)
{
	struct batch batch;

	batch_gather(&batch, frames, count);

	uint32_t failed = secy->settings.validate == MACSEC_VALIDATE_DISABLED
				  ? (UINT64_C(1) << batch.count) - 1
				  : batch_open(&batch, secy->channels.count, scratch);

	for (; failed; failed &= failed - 1) {
		struct macsec_frame *frame = batch.frames[__builtin_ctz(failed)];

		frame->verdict = secy_failure_verdict(secy, frame);
	}
}

bool sa_verifies_copy(const struct sa *sa, const struct macsec_frame *frame, uint64_t pn,
		      struct macsec_scratch *scratch)
{
	uint8_t bytes[MACSEC_MAX_FRAME_BYTES];
	struct macsec_frame copy = *frame;

	copy.data = memcpy(bytes, frame->data, frame->length);
	copy.pn = pn;
	if (key_open(sa->key, (struct macsec_frame *[]){&copy}, 1, scratch))
		return false;
	explicit_bzero(bytes, frame->length);
	return true;
}

/* 10.6.5. Only a valid frame moves the window, so that a forged PN cannot. */
static inline enum macsec_verdict check_replay(struct rx_state *state, uint32_t window,
					       bool protect, const struct macsec_frame *frame)
{
	bool valid = frame->verdict == MACSEC_PENDING;

	if (!valid && !macsec_verdict_passes(frame->verdict))
		return frame->verdict;
	if (replay_is_late(state, window, frame->pn)) {
		if (protect)
			return MACSEC_IN_LATE;
		/* Below control's floor, the window has not seen it, and yet its nonce is spent. */
		if (valid && frame->pn > state->highest_pn)
			shared_raise(&state->found_pn, frame->pn);
		return frame->verdict == MACSEC_IN_INVALID ? MACSEC_IN_INVALID : MACSEC_IN_DELAYED;
	}
	if (!valid)
		return frame->verdict;
	return replay_accept(state, window, frame->pn) || !protect ? MACSEC_IN_OK : MACSEC_IN_LATE;
}

static inline void strip_sectag(struct macsec_frame *frame)
{
	uint8_t *tagged = frame->data, *data = tagged + sectag_bytes(frame->tci);

	frame->data = data;
	frame->length = ADDRESSES_BYTES + frame->user_bytes;
	move_addresses(data, tagged);
}

/*
 * Follows the gaps in an SA's PNs, which had reached @p highest_pn before this frame.
 * @return Whether the frame was overtaken on its way.
 */
static bool follow_gaps(struct rx_state *state, uint64_t highest_pn,
			const struct macsec_frame *frame, struct pn_gaps *gaps)
{
	const uint64_t skipped = frame->pn - highest_pn - 1;

	/* What was sent before the first frame that we heard may have found us not listening. */
	if (state->highest_pn > highest_pn && highest_pn != state->first_pn &&
	    skipped <= REPLAY_LONGEST_GAP)
		gaps->skipped += skipped;

	const bool overtaken = frame->pn < highest_pn && frame->verdict != MACSEC_IN_NOT_VALID &&
			       replay_fill_gap(state, frame->pn);

	gaps->filled += overtaken;
	return overtaken;
}

/* The window that would have let in a late frame that was overtaken, or 0 if none would. */
static uint32_t window_needed(const struct rx_state *state, uint32_t window, uint64_t pn)
{
	const uint64_t needed = state->highest_pn - pn + 1;

	return needed > window && needed <= MACSEC_MAX_WINDOW && pn > shared_read(&state->floor_pn)
		       ? needed
		       : 0;
}

static void accept_one(const struct macsec_settings *settings, struct macsec_frame *frame,
		       struct pn_gaps *gaps)
{
	const struct sa *sa = frame->sa;

	if (sa) {
		const uint64_t highest_pn = sa->rx->highest_pn;

		frame->verdict = check_replay(sa->rx, settings->window, settings->replay, frame);
		shared_write(&sa->rx->failures_in_a_row,
			     frame->verdict == MACSEC_IN_OK ? 0 : sa->rx->failures_in_a_row + 1);

		const bool overtaken =
			frame->pn != highest_pn + 1 && follow_gaps(sa->rx, highest_pn, frame, gaps);

		/* Kept as evidence now, since the rest of the burst moves the window on. */
		if (frame->verdict == MACSEC_IN_LATE)
			frame->text_bytes =
				overtaken ? window_needed(sa->rx, settings->window, frame->pn) : 0;
	}
	/* Only a frame with a SecTAG has User Data. */
	if (macsec_verdict_passes(frame->verdict) && frame->user_bytes > 0)
		strip_sectag(frame);
}

/*
 * A shortcut for the usual case: valid frames whose PNs follow without a gap, under an SA that has
 * never had a window. @return The first frame that it leaves to accept_one().
 */
SPECIALISED struct macsec_frame *accept_in_order(struct macsec_frame *frame,
						 const struct macsec_frame *end, bool in_runs)
{
	while (frame < end && frame->verdict == MACSEC_PENDING) {
		const struct sa *sa = frame->sa;
		struct rx_state *state = sa->rx;
		uint64_t last_pn = state->highest_pn;

		if (state->largest || frame->pn <= last_pn || frame->pn - last_pn > 1 ||
		    shared_read(&state->floor_pn) > last_pn)
			break;
		do {
			frame->verdict = MACSEC_IN_OK;
			strip_sectag(frame);
			last_pn++;
		} while (++frame < end && in_runs && frame->sa == sa &&
			 frame->verdict == MACSEC_PENDING && frame->pn == last_pn + 1 &&
			 frame->pn != 0);
		shared_write(&state->highest_pn, last_pn);
		shared_write(&state->late_pn, last_pn);
		shared_write(&state->failures_in_a_row, 0);
	}
	return frame;
}

struct pn_gaps secy_accept(const struct macsec_secy *secy, struct macsec_frame *frames,
			   unsigned int count)
{
	const struct macsec_frame *end = frames + count;
	struct pn_gaps gaps = {0};

	for (struct macsec_frame *frame = frames; frame < end; frame++) {
		frame = secy_has_many_peers(secy) ? accept_in_order(frame, end, false)
						  : accept_in_order(frame, end, true);
		if (frame == end)
			break;
		accept_one(&secy->settings, frame, &gaps);
	}
	return gaps;
}

void macsec_verify(struct macsec_secy *secy, struct macsec_frame *frames, size_t count,
		   struct macsec_scratch *scratch, struct macsec_counters *counters)
{
	for (size_t done = 0; done < count; done += MACSEC_BURST_MAX) {
		struct macsec_frame *burst = frames + done;
		unsigned int size =
			count - done < MACSEC_BURST_MAX ? count - done : MACSEC_BURST_MAX;

		fetch_frames(burst, burst + size);
		secy_parse(secy, burst, size);
		secy_open(secy, burst, size, scratch);
		secy_accept(secy, burst, size);
		secy_count(secy, burst, size, counters, NULL);
	}
}
