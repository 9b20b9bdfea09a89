/* Replay protection (802.1AE 10.6.2 and 10.6.5), which here also rejects duplicates. */
#ifndef MACSEC_SECY_REPLAY_H
#define MACSEC_SECY_REPLAY_H

#include "src/common/shared.h"
#include "src/secy/state.h"
#include "src/secy/tally.h"

enum {
	REPLAY_GAPS = 32,
	/**
	 * A longer jump is no loss on the way. A static sender skips the rest of its lease after a
	 * crash, and a member skips most of a SAK's PNs to ask for the next.
	 */
	REPLAY_LONGEST_GAP = 1 << 16,
};

/** A bit for each recent PN, in a ring of words. */
struct replay_bitmap {
	/** The one that it replaced, which a worker may still read. */
	struct replay_bitmap *smaller;
	uint64_t word_mask;
	uint64_t words[];
};

/** A span with PNs that were skipped. One that turns up later was reordered, and not replayed. */
struct replay_gap {
	uint64_t first_pn;
	uint32_t count;
	uint32_t missing; /**< How many of them have yet to turn up. */
};

/*
 * As in tx_state, bounds are last PNs: nextPN is highest_pn + 1, and lowestPN is late_pn + 1. Only
 * a verified frame moves those two. What control demands stays apart, so that it can be taken back.
 */
struct rx_state {
	uint64_t highest_pn;
	uint64_t late_pn;
	uint64_t floor_pn;          /**< Control's: PNs up to this are late as well. */
	uint64_t failures_in_a_row; /**< Frames that were late or not valid since one was good. */
	struct replay_bitmap *seen; /**< NULL while the window has only ever been 0. */
	_Atomic(struct replay_bitmap *) largest; /**< What seen becomes at the next frame. */
	uint64_t found_pn;      /**< The highest that verified but was kept out of the window. */
	uint64_t told_pn;       /**< See secy_take_news(). */
	uint64_t resync_cursor; /**< Control's; see resync.c. */
	uint64_t owner;         /**< Control's; see secy_claim_windows(). */
	uint64_t first_pn;      /**< What highest_pn was at first. */
	atomic_uint references;
	unsigned int next_gap;
	struct tally tally;
	struct replay_gap gaps[REPLAY_GAPS];
};

/** Makes room for @p window, even while frames pass. @return false if memory is short. */
MACSEC_MUST_USE bool replay_reserve(struct rx_state *state, uint32_t window);

/* The rare halves of replay_is_late() and replay_accept(). */
void replay_catch_up(struct rx_state *state, uint32_t window);
void replay_prepare_advance(struct rx_state *state, uint64_t pn);

/** Notes that @p pn, which is below the highest, has come. @return Whether it had been missing. */
bool replay_fill_gap(struct rx_state *state, uint64_t pn);

/** Every PN up to this is late. Any thread may ask. */
static inline uint64_t replay_late_pn(const struct rx_state *state)
{
	uint64_t late_pn = shared_read(&state->late_pn);
	uint64_t floor_pn = shared_read(&state->floor_pn);

	return late_pn > floor_pn ? late_pn : floor_pn;
}

/**
 * Extends the 32 PN bits of a SecTAG to 64 (10.6.2). Exact while the sender is less than 2^31
 * ahead of @p lowest_pn; a wrong guess fails the ICV.
 */
static inline uint64_t replay_recover_pn(uint64_t lowest_pn, uint32_t wire_pn)
{
	uint64_t wrapped = ((uint32_t)lowest_pn & ~wire_pn) >> 31;

	return ((lowest_pn >> 32) + wrapped) << 32 | wire_pn;
}

/** Sets the bit for @p pn. @return Whether it was clear. */
static inline bool replay_mark(struct replay_bitmap *seen, uint64_t pn)
{
	uint64_t *word = &seen->words[pn / 64 & seen->word_mask];
	uint64_t bit = UINT64_C(1) << pn % 64;
	bool fresh = !(*word & bit);

	*word |= bit;
	return fresh;
}

/** Whether @p pn is below the window. For this and the next, one thread at a time. */
static inline bool replay_is_late(struct rx_state *state, uint32_t window, uint64_t pn)
{
	/* Control may have widened or narrowed the window. */
	if (state->seen != state->largest || state->highest_pn - state->late_pn > window)
		replay_catch_up(state, window);
	return pn <= replay_late_pn(state);
}

/**
 * Records @p pn, which has just been found not late, for a frame whose ICV has verified.
 * @return false if it is a duplicate.
 */
static inline bool replay_accept(struct rx_state *state, uint32_t window, uint64_t pn)
{
	if (pn > state->highest_pn) {
		if (pn != state->highest_pn + 1 || (state->seen && pn % 64 == 0))
			replay_prepare_advance(state, pn);
		shared_write(&state->highest_pn, pn);
		if (pn - state->late_pn > window)
			shared_write(&state->late_pn, pn - window);
	}
	return !state->seen || replay_mark(state->seen, pn);
}

#endif
