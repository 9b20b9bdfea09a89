/*
 * The frames from one port, spread over workers and kept in order.
 *
 * A worker that gets the turn to pull takes a burst into the next slot of a ring, ends its turn,
 * does the crypto, and marks the slot done. Whoever finds the oldest slot done commits it. Nobody
 * waits for a turn, and a full ring stops the pulling.
 */
#ifndef MACSECD_DATAPLANE_INGRESS_H
#define MACSECD_DATAPLANE_INGRESS_H

#include "src/dataplane/path.h"

/** In rising order, so that the state of several ingresses is the greatest of theirs. */
enum ingress_state {
	INGRESS_IDLE,    /**< It holds no frame. */
	INGRESS_WAITING, /**< It holds frames for a lease, a port or another worker. */
	INGRESS_WORKED,
};

/** What control tells all ingresses. */
struct ingress_orders {
	atomic_bool stopping;
	atomic_bool leases_expected;
};

struct slot {
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_bool done;
	bool settled;
	struct burst burst;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a cache line for each writer
struct ingress {
	struct port *port;
	const struct direction *direction;
	const struct ingress_orders *orders;
	struct vlan_map paths;
	struct slot *slots;
	uint64_t slot_mask;

	_Alignas(RTE_CACHE_LINE_SIZE) struct trylock pulling;
	_Atomic uint64_t pulled; /**< Slots, ever. */
	atomic_bool drained;     /**< Its file has ended, and the last frame is in a slot. */
	uint64_t no_link;        /**< Frames that no path takes. */
	/* Received, and not yet in a slot: they take another path, or wait for a lease. */
	unsigned int held_count;
	struct rte_mbuf *held[MACSEC_BURST_MAX];
	struct path *held_paths[MACSEC_BURST_MAX];

	_Alignas(RTE_CACHE_LINE_SIZE) struct trylock committing;
	_Atomic uint64_t committed;
	uint64_t grace_mark; /**< Control's: the slots pulled before a grace period. */
};

/** Sets up a zeroed ingress without paths. @return false if memory is short. */
bool ingress_init(struct ingress *ingress, struct port *port, const struct direction *direction,
		  const struct ingress_orders *orders, unsigned int workers, bool offloads);

void ingress_clear(struct ingress *ingress);

/** Moves at most one burst in, and all that are ready out. Never waits. */
enum ingress_state ingress_poll(struct ingress *ingress, unsigned int worker,
				struct macsec_scratch *scratch);

#endif
