/*
 * The steps before a link numbers its frames: queueing by class, keeping to the carrier's rate,
 * and packing into MPPDUs. Frames get their PNs only as they leave the queues, so those that
 * overtake here are in order on the wire. Only the clear port's ingress calls these functions,
 * under its lock to pull. Times are readings of the TSC.
 */
#ifndef MACSECD_DATAPLANE_SHAPER_H
#define MACSECD_DATAPLANE_SHAPER_H

#include "src/dataplane/shaper_state.h"

/** When the rate lets it send its next frame. */
static inline uint64_t shaper_due(const struct shaper *shaper)
{
	return shaper->free_at -
	       (shaper->queues[CLASS_EXPRESS].count > 0 ? shaper->express_lead : 0);
}

/** Whether frames go through it. They do after a reload too, until its queues have run empty. */
static inline bool shaper_is_in_use(const struct shaper *shaper, const struct link_policy *policy)
{
	return policy->carrier.encapsulate || policy->carrier.rate || shaper_has_frames(shaper);
}

/**
 * Queues the frames of a screened burst, and leaves in it only those that are dropped. With
 * @p patient, the queues take them however long that makes them wait.
 */
void shaper_admit(struct burst *burst, bool patient);

/** Queues a copy of frames[@p index] as express, unless it could not be sent. */
bool shaper_admit_probe(const struct burst *burst, unsigned int index);

/** Says that it had nothing to send until now, or no key to send it with. */
void shaper_wake(struct shaper *shaper, uint64_t now);

/** Drops the bulk frames that express frames have kept waiting for too long. */
void shaper_expire(const struct burst *burst);

/**
 * Fills an empty burst, whose path and policy are set, with what the rate allows by now. With
 * @p padding it sends an MPPDU even when it has no frame to put in it.
 */
void shaper_fill(struct burst *burst, struct rte_mempool *pool, uint64_t now, bool padding);

/** Drops all that waits. With @p paused, that is counted as the link's pause. */
void shaper_flush(struct path *path, bool paused);

/** In place of burst_finish(), for a burst that it filled. */
void shaper_finish(struct burst *burst);

#endif
