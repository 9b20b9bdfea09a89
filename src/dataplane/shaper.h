/*
 * The steps before a link numbers its frames: queueing by class, keeping to the carrier's rate,
 * and packing into MPPDUs. Frames get their PNs only as they leave the queues, so those that
 * overtake here are in order on the wire. Only the clear port's ingress calls these functions,
 * under its lock to pull. Times are readings of the TSC.
 */
#ifndef MACSECD_DATAPLANE_SHAPER_H
#define MACSECD_DATAPLANE_SHAPER_H

#include "src/dataplane/frame_queue.h"
#include "src/dataplane/path.h"
#include "src/privacy/pack.h"

/** Zeroed, it is idle. It lasts as long as its link, whatever the link's settings become. */
struct shaper {
	atomic_bool scheduled; /**< It is in its ingress's schedule, and so must not be freed. */
	atomic_bool keepalive_wanted; /**< Any thread sets this and the next. */
	_Atomic uint64_t mkpdu_bytes; /**< Of the wire: MKPDUs, which pass the queues. */

	uint64_t wire_bytes;           /**< All that it has sent at a rate. */
	uint64_t free_at;              /**< When the wire will have carried all that was sent, */
	uint64_t remainder;            /**< and what rounding that to a tick left over. */
	uint64_t express_lead;         /**< How long before that an express frame may go. */
	uint64_t expired[CLASS_COUNT]; /**< Frames dropped from inside each queue. */
	struct packer packer;
	struct layered_counts counts; /**< The lock to release guards these instead. */
	struct frame_queue queues[CLASS_COUNT];
};

static inline bool shaper_has_frames(const struct shaper *shaper)
{
	return shaper->queues[CLASS_EXPRESS].count + shaper->queues[CLASS_BULK].count > 0;
}

/** Strict priority. @return NULL if no frame waits. */
static inline const struct waiting_frame *shaper_next_frame(const struct shaper *shaper,
							    enum frame_class *frame_class)
{
	*frame_class = shaper->queues[CLASS_EXPRESS].count > 0 ? CLASS_EXPRESS : CLASS_BULK;
	return frame_queue_oldest(&shaper->queues[*frame_class]);
}

/** Fills in a frame that a queue has made room for. */
static inline void shaper_keep(const struct shaper *shaper, struct waiting_frame *waiting,
			       struct user_frame frame, struct vlan_priorities priorities)
{
	waiting->since = shaper->wire_bytes;
	waiting->priorities = priorities;
	memcpy(waiting->data, frame.data, frame.length);
}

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

/** The verdict for any frame that the burst's SecY got now, or MACSEC_PENDING. */
uint8_t shaper_refusal(const struct burst *burst);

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
