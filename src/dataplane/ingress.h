/*
 * The frames from one port: spread over workers, kept in order, and kept apart by link.
 *
 *     pull                   transform             commit, send, count
 *     one worker at a time   any number at once    one worker at a time, oldest first
 *
 * A worker that gets the lock to pull takes one link's frames into the next slot of a ring, lets go
 * of the lock, does the crypto, and marks the slot done. Whoever finds the oldest slot done takes
 * its burst out of the ring. Nobody waits for a lock, and a full ring stops the pulling.
 *
 * A link may have to wait, and the port's other links must not wait with it. So frames that have
 * no lease of PNs are set aside before the ring (pull.c), and a burst that waits for a crypto
 * device or for its exit is parked after it (release.c). Both places are bounded, in frames and in
 * time (timing.h). What does not fit is dropped, and counted on the link that was waiting.
 *
 * A link that encapsulates or keeps to a rate also has a shaper before the ring. The port's frames
 * go into that, and its bursts begin when the ingress's schedule gives it a turn (turns.c).
 */
#ifndef MACSECD_DATAPLANE_INGRESS_H
#define MACSECD_DATAPLANE_INGRESS_H

#include "src/dataplane/backlog.h"
#include "src/dataplane/path.h"
#include "src/dataplane/schedule.h"

enum {
	INGRESS_MAX_SLOTS = 32,
	/** Once this many bursts are parked, no new one may be; those in the ring still may. */
	INGRESS_PARKING = 32,
	INGRESS_MAX_PARKED = INGRESS_PARKING + INGRESS_MAX_SLOTS,
	FRAME_LIST_MAX = 5 * MACSEC_BURST_MAX,
};

/** In rising order, so that the state of several ingresses is the greatest of theirs. */
enum ingress_state {
	INGRESS_IDLE,    /**< It holds no frame. */
	INGRESS_PACING,  /**< A shaper holds frames until the rate allows them. */
	INGRESS_WAITING, /**< It holds frames for a lease, a device, a port or another worker. */
	INGRESS_WORKED,
};

/** What every ingress is told. */
struct ingress_orders {
	atomic_bool stopping;
	atomic_bool leases_expected;
};

struct slot {
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_bool done;
	struct burst *burst;
};

/** Frames that are set aside, oldest first. */
struct frame_list {
	unsigned int count;
	struct rte_mbuf *mbufs[FRAME_LIST_MAX];
	struct path *paths[FRAME_LIST_MAX];
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a cache line for each writer
struct ingress {
	struct port *port;
	const struct direction *direction;
	const struct ingress_orders *orders;
	_Atomic(const struct classifier *) classifier;
	struct slot *slots;
	uint64_t slot_mask;
	struct burst *bursts; /**< Each is in a slot, or parked, or spare. */

	_Alignas(RTE_CACHE_LINE_SIZE) struct trylock pulling;
	_Atomic uint64_t pulled;    /**< Bursts, ever. */
	atomic_bool drained;        /**< Its file has ended, and the last frame is in a burst. */
	uint64_t no_link;           /**< Frames that no path takes. */
	uint64_t classifier_serial; /**< Of the one that chose the paths in these two lists. */
	uint64_t crowded_since;     /**< When it first stopped for a full exit: a TSC, or 0. */
	atomic_bool summoned;      /**< A shaper outside the schedule may have something to send. */
	atomic_bool probes_wanted; /**< Some link has probes to send. */
	atomic_bool behind;        /**< The port last gave a whole burst, so more may wait. */
	uint16_t links_to_probe;   /**< Those that are left of a round in search of probes. */
	bool shapers_first;        /**< They alternate with the port, so that neither starves. */
	struct schedule schedule;
	uint64_t next_turn; /**< The schedule's first, or 0. Sleepy workers use shared_read(). */
	struct backlog received;
	struct frame_list unleased;

	_Alignas(RTE_CACHE_LINE_SIZE) struct trylock releasing;
	_Atomic uint64_t released; /**< Bursts that have left the ring. */
	_Atomic uint64_t finished; /**< Bursts that have been counted. */
	/** The number of the first parked burst that is not committed, or UINT64_MAX. */
	_Atomic uint64_t first_uncommitted;
	atomic_uint parked_count;
	unsigned int spare_count;
	struct burst *parked[INGRESS_MAX_PARKED]; /**< Oldest first. */
	struct burst *spares[INGRESS_MAX_PARKED];
};

/** Sets up a zeroed ingress, which still needs a classifier. @return false if memory is short. */
bool ingress_init(struct ingress *ingress, struct port *port, const struct direction *direction,
		  const struct ingress_orders *orders, unsigned int workers);

/** For an ingress that has no burst on its way. */
void ingress_clear(struct ingress *ingress);

/** Moves at most one burst in, and all that are ready out. Never waits. */
enum ingress_state ingress_poll(struct ingress *ingress, unsigned int worker,
				struct macsec_scratch *scratch);

/* For the ingress's own parts: ingress.c, pull.c, turns.c, probes.c and release.c. */

/** Under the lock to pull: fills the next slot, and sets @p filled, if a burst can begin. */
enum ingress_state ingress_pull(struct ingress *ingress, struct slot **filled);

/* These, down to ingress_release(), are under that lock too. */

/** Whether @p count frames of @p path should wait a little longer for their PNs. */
bool ingress_waits_for_lease(const struct ingress *ingress, struct path *path, unsigned int count);

/** Gives a burst its path and policy. @return false if the frames should stay where they are. */
bool ingress_begin_burst(struct ingress *ingress, const struct classifier *classifier,
			 struct burst *burst, struct path *path);

/** Sees to it that the shaper of @p path gets a turn as soon as it may send. */
void turns_request(struct ingress *ingress, struct path *path, uint64_t now);

/** Does that for each constant channel and keepalive, which no frame comes to prompt. */
void turns_answer_summons(struct ingress *ingress, const struct classifier *classifier);

/** Fills an empty burst from the first shaper that has frames due, if any. */
void turns_serve(struct ingress *ingress, const struct classifier *classifier, struct burst *burst);

bool turns_have_frames(const struct schedule *schedule);

/** Under the lock to release: moves on every burst that can. @return Whether any did. */
bool ingress_release(struct ingress *ingress);

/** A file can wait as long as it takes; a live port would only drop frames further up. */
static inline bool ingress_can_wait_for_ever(const struct ingress *ingress)
{
	return ingress->port->is_file && !ingress->orders->stopping;
}

static inline struct slot *ingress_oldest_slot(const struct ingress *ingress)
{
	return &ingress->slots[ingress->released & ingress->slot_mask];
}

#endif
