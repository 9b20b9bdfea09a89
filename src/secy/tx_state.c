#include "src/secy/tx_state.h"

#include <stdlib.h>

/* No frame is longer than 2^this. */
enum {
	FRAME_BYTES_LOG2 = 14
};
_Static_assert(MACSEC_MAX_FRAME_BYTES <= 1 << FRAME_BYTES_LOG2,
	       "the limit on bytes would not hold");

/* PNs, unlike bytes, survive a restart, so a limit on bytes is kept as if every frame were full. */
uint64_t key_final_pn(const struct macsec_suite *suite, uint64_t first_pn)
{
	uint64_t final_pn = UINT64_MAX >> (64 - suite->pn_bits);

	if (suite->key_limit_log2 == 0 || first_pn > final_pn)
		return final_pn;

	uint64_t more_frames = (UINT64_C(1) << (suite->key_limit_log2 - FRAME_BYTES_LOG2)) - 1;

	return final_pn - first_pn > more_frames ? first_pn + more_frames : final_pn;
}

struct tx_state *tx_state_create(uint64_t last_pn)
{
	struct tx_state *state = aligned_alloc(_Alignof(struct tx_state), sizeof(*state));

	if (state)
		*state = (struct tx_state){.sent_pn = last_pn,
					   .final_pn = UINT64_MAX,
					   .references = 1,
					   .tally.serial = tally_serial()};
	return state;
}

struct tx_state *tx_state_hold(struct tx_state *state)
{
	state->references++;
	return state;
}

void tx_state_release(struct tx_state *state)
{
	if (state && shared_release(&state->references))
		free(state);
}

bool tx_state_abandoned(const struct tx_state *state)
{
	return state->references == 1;
}

static uint64_t or_floor(const struct tx_state *state, uint64_t sent_pn)
{
	uint64_t floor_pn = shared_read(&state->floor_pn);

	return sent_pn > floor_pn ? sent_pn : floor_pn;
}

uint64_t tx_state_sent_pn(const struct tx_state *state)
{
	return __atomic_load_n(&state->sent_pn, __ATOMIC_SEQ_CST);
}

uint64_t tx_state_last_pn(const struct tx_state *state)
{
	return or_floor(state, tx_state_sent_pn(state));
}

uint64_t tx_state_final_pn(const struct tx_state *state)
{
	return state->shared ? 0 : shared_read(&state->final_pn);
}

void tx_state_set_floor(struct tx_state *state, uint64_t floor_pn)
{
	shared_write(&state->floor_pn, floor_pn);
}

void tx_state_lease(struct tx_state *state, uint64_t last_pn)
{
	shared_raise(&state->leased_pn, last_pn);
}

void tx_state_revoke(struct tx_state *state)
{
	__atomic_store_n(&state->leased_pn, 0, __ATOMIC_SEQ_CST);
}

void tx_state_end_at(struct tx_state *state, uint64_t final_pn)
{
	shared_write(&state->final_pn, final_pn);
}

void tx_state_begin_at(struct tx_state *state, uint64_t first_pn)
{
	shared_write(&state->first_pn, first_pn);
}

void tx_state_mark_shared(struct tx_state *state)
{
	state->shared = true;
}

bool tx_state_is_shared(const struct tx_state *state)
{
	return state->shared;
}

/*
 * How many PNs follow @p sent_pn and the floor, the higher of which goes to @p last_pn.
 *
 * A lease is granted after the floor and the end that go with it are set. So it is read before
 * them, with an order that holds on any CPU: a new lease never meets an older, lower floor.
 */
static uint64_t available_after(const struct tx_state *state, uint64_t sent_pn, uint64_t *last_pn)
{
	uint64_t leased_pn = __atomic_load_n(&state->leased_pn, __ATOMIC_ACQUIRE);
	uint64_t final_pn = tx_state_final_pn(state);
	uint64_t bound = leased_pn < final_pn ? leased_pn : final_pn;

	*last_pn = or_floor(state, sent_pn);
	return bound > *last_pn ? bound - *last_pn : 0;
}

/*
 * Atomic, so that no nonce depends on the callers' locks: a reload can move a key between links.
 *
 * The lease is read again after the PNs are taken, and tx_state_revoke()'s caller reads sent_pn
 * after the lease is gone. So either we see that it is gone, or that caller sees our PNs.
 */
unsigned int tx_state_take(struct tx_state *state, unsigned int wanted, uint64_t *first_pn)
{
	uint64_t sent_pn = shared_read(&state->sent_pn);
	uint64_t last_pn, taken;

	do {
		taken = available_after(state, sent_pn, &last_pn);
		*first_pn = last_pn + 1;
		if (taken == 0)
			return 0;
		taken = taken < wanted ? taken : wanted;
	} while (!__atomic_compare_exchange_n(&state->sent_pn, &sent_pn, last_pn + taken, true,
					      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
	return last_pn + taken <= __atomic_load_n(&state->leased_pn, __ATOMIC_SEQ_CST) ? taken : 0;
}

uint64_t tx_state_available(const struct tx_state *state)
{
	uint64_t last_pn;

	return available_after(state, tx_state_sent_pn(state), &last_pn);
}

bool tx_state_fully_leased(const struct tx_state *state)
{
	return shared_read(&state->leased_pn) >= tx_state_final_pn(state);
}

bool tx_state_exhausted(const struct tx_state *state)
{
	return tx_state_last_pn(state) >= tx_state_final_pn(state);
}
