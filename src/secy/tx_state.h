/* Handing out PNs. */
#ifndef MACSEC_SECY_TX_STATE_H
#define MACSEC_SECY_TX_STATE_H

#include "src/common/shared.h"
#include "src/secy/state.h"
#include "src/secy/tally.h"

/* Each bound is the last PN, not the next, so that 2^64 - 1 needs no special case. */
struct tx_state {
	uint64_t sent_pn;
	uint64_t floor_pn;
	uint64_t leased_pn;
	uint64_t final_pn;
	uint64_t first_pn; /**< Only this is no last PN; see tx_state_begin_at(). */
	atomic_bool shared;
	atomic_uint references;
	struct tally tally; /**< Written by the worker that commits, not that pulls. */
};

/** Takes up to @p wanted PNs in a row, which nobody else ever gets. @return How many. */
unsigned int tx_state_take(struct tx_state *state, unsigned int wanted, uint64_t *first_pn);

/** How many PNs could be taken now. */
uint64_t tx_state_available(const struct tx_state *state);

/** Whether the lease reaches the final PN, so that waiting would bring no more. */
bool tx_state_fully_leased(const struct tx_state *state);

bool tx_state_exhausted(const struct tx_state *state);

#endif
