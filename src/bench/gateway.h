/* A cell's SecYs, and a pair of gateways that use them. */
#ifndef MACSECD_BENCH_GATEWAY_H
#define MACSECD_BENCH_GATEWAY_H

#include "src/bench/report.h"
#include "src/dataplane/harness/harness.h"

/**
 * A strict SecY that sends as @p sender, and hears @p peer_count senders from @p first_peer on.
 * @return NULL if memory is short.
 */
struct macsec_secy *gateway_secy(const struct cell *cell, unsigned int sender,
				 unsigned int first_peer, unsigned int peer_count);

/** Only verified MPPDUs are unpacked, so the unprotected baseline goes without. */
static inline bool gateway_encapsulates(const struct cell *cell)
{
	return cell->options->encapsulate && cell->suite;
}

/** A plan without SecYs. */
struct harness_plan gateway_plan(const struct cell *cell);

struct trial {
	double mbps;      /**< Offered; 0 for as much as the sender takes. */
	double rate_mbps; /**< The link's, or 0. */
	unsigned int express_every;
	bool until_loss; /**< End as soon as a frame is lost. */
	size_t sample_room;
	double *latency_ns[HARNESS_STAGES];

	struct harness_outcome outcome;
	bool shared_workers;
};

/** Sends a stream through a new pair, for the cell's time. A lost frame is no fault. */
bool trial_run(struct trial *trial, const struct cell *cell, struct fault *fault);

/** A row with what was offered and carried, and the CPU that it took. */
json_t *trial_row(const struct trial *trial, const struct cell *cell, const char *test);

static inline double trial_carried_mbps(const struct trial *trial)
{
	return 8 * (double)trial->outcome.delivered_bytes / trial->outcome.seconds / 1e6;
}

#endif
