#include "src/secy/replay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct rx_state *rx_state_create(uint64_t last_pn)
{
	struct rx_state *state = aligned_alloc(_Alignof(struct rx_state), sizeof(*state));

	if (state)
		*state = (struct rx_state){.highest_pn = last_pn,
					   .late_pn = last_pn,
					   .told_pn = last_pn,
					   .first_pn = last_pn,
					   .tally.serial = tally_serial(),
					   .references = 1};
	return state;
}

struct rx_state *rx_state_hold(struct rx_state *state)
{
	state->references++;
	return state;
}

void rx_state_release(struct rx_state *state)
{
	if (!state || !shared_release(&state->references))
		return;
	for (struct replay_bitmap *bitmap = state->largest, *smaller; bitmap; bitmap = smaller) {
		smaller = bitmap->smaller;
		free(bitmap);
	}
	free(state);
}

bool rx_state_abandoned(const struct rx_state *state)
{
	return state->references == 1;
}

uint64_t rx_state_last_pn(const struct rx_state *state)
{
	uint64_t highest_pn = shared_read(&state->highest_pn);
	uint64_t floor_pn = shared_read(&state->floor_pn);

	return highest_pn > floor_pn ? highest_pn : floor_pn;
}

uint64_t rx_state_verified_pn(const struct rx_state *state)
{
	uint64_t highest_pn = shared_read(&state->highest_pn);
	uint64_t found_pn = shared_read(&state->found_pn);

	return highest_pn > found_pn ? highest_pn : found_pn;
}

void rx_state_set_floor(struct rx_state *state, uint64_t floor_pn)
{
	uint64_t found_pn = shared_read(&state->found_pn);

	shared_write(&state->floor_pn, floor_pn > found_pn ? floor_pn : found_pn);
}

bool replay_reserve(struct rx_state *state, uint32_t window)
{
	struct replay_bitmap *smaller = state->largest;
	uint64_t words = 2;

	/* The window may start and end in the middle of a word. */
	while (words < window / 64 + 2)
		words *= 2;
	if (window == 0 || (smaller && smaller->word_mask + 1 >= words))
		return true;

	struct replay_bitmap *bitmap = calloc(1, sizeof(*bitmap) + words * sizeof(uint64_t));

	if (!bitmap)
		return false;
	bitmap->smaller = smaller;
	bitmap->word_mask = words - 1;
	state->largest = bitmap;
	return true;
}

/* Only the thread that marks bits can copy them safely, so a wider window takes effect here. */
static void move_to_bitmap(struct rx_state *state, struct replay_bitmap *larger)
{
	const struct replay_bitmap *old = state->seen;

	for (uint64_t word = state->late_pn / 64; old && word <= state->highest_pn / 64; word++)
		larger->words[word & larger->word_mask] = old->words[word & old->word_mask];
	state->seen = larger;
}

static void clear_words_up_to(struct replay_bitmap *seen, uint64_t highest_pn, uint64_t pn)
{
	uint64_t count = pn / 64 - highest_pn / 64;

	if (count > seen->word_mask)
		count = seen->word_mask + 1;
	for (uint64_t i = 0; i < count; i++)
		seen->words[(pn / 64 - i) & seen->word_mask] = 0;
}

void replay_catch_up(struct rx_state *state, uint32_t window)
{
	struct replay_bitmap *largest = state->largest;

	if (state->seen != largest)
		move_to_bitmap(state, largest);
	if (state->highest_pn - state->late_pn > window)
		shared_write(&state->late_pn, state->highest_pn - window);
}

/* The oldest gap makes room by joining the next, so that any amount of reordering is recognised. */
static void add_gap(struct rx_state *state, uint64_t first_pn, uint32_t count)
{
	struct replay_gap *oldest = &state->gaps[state->next_gap++ % REPLAY_GAPS];
	struct replay_gap *next = &state->gaps[state->next_gap % REPLAY_GAPS];

	if (oldest->missing > 0) {
		const uint64_t end_pn = next->first_pn + next->count;

		next->count = MIN(end_pn - oldest->first_pn, REPLAY_LONGEST_GAP);
		next->first_pn = end_pn - next->count;
		next->missing = MIN(next->missing + oldest->missing, next->count);
	}
	*oldest = (struct replay_gap){first_pn, count, count};
}

void replay_prepare_advance(struct rx_state *state, uint64_t pn)
{
	/* After a jump, only the sender's last few frames can still be on their way. */
	enum {
		GAP_AFTER_JUMP = 1024
	};
	uint64_t highest_pn = state->highest_pn, skipped = pn - highest_pn - 1;

	if (state->seen)
		clear_words_up_to(state->seen, highest_pn, pn);
	if (skipped > REPLAY_LONGEST_GAP) {
		memset(state->gaps, 0, sizeof(state->gaps));
		skipped = GAP_AFTER_JUMP;
	}
	if (skipped > 0)
		add_gap(state, pn - skipped, skipped);
}

bool replay_fill_gap(struct rx_state *state, uint64_t pn)
{
	for (struct replay_gap *gap = state->gaps; gap < state->gaps + REPLAY_GAPS; gap++) {
		if (pn - gap->first_pn < gap->count && gap->missing > 0) {
			gap->missing--;
			return true;
		}
	}
	return false;
}
