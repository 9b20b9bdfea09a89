/* What a link's shaper holds, and the steps that shaper.c and packing.c both take on it. */
#ifndef MACSECD_DATAPLANE_SHAPER_STATE_H
#define MACSECD_DATAPLANE_SHAPER_STATE_H

#include "src/dataplane/burst.h"
#include "src/dataplane/frame_queue.h"
#include "src/dataplane/path.h"
#include "src/privacy/pack.h"

/** Zeroed, it is idle. It lasts as long as its link, whatever the link's settings become. */
struct shaper {
	atomic_bool scheduled; /**< It is in its ingress's schedule, and so must not be freed. */
	atomic_bool keepalive_wanted;   /**< Any thread sets this and the next. */
	_Atomic uint64_t passing_bytes; /**< On the wire, of MKPDUs and probes not queued. */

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
	waiting->is_probe = false;
	memcpy(waiting->data, frame.data, frame.length);
}

/* So that a frame which the SecY would refuse takes no room in a queue, and no time on the wire. */
static inline uint8_t shaper_refusal(const struct burst *burst)
{
	const struct macsec_secy *secy = burst->policy->secy;

	if (!secy_settings(secy)->protect || secy_active_tx_sa(secy).state)
		return MACSEC_PENDING;
	return secy_tx_sc(secy).sa_count > 0 ? MACSEC_OUT_PN_EXHAUSTED : MACSEC_OUT_NO_SA;
}

/** A probe is always protected, even on a link whose `bypass` has the LAN's own CFM. */
static inline bool shaper_bypasses(const struct link_policy *policy,
				   const struct waiting_frame *waiting)
{
	return !waiting->is_probe && policy_bypasses(policy, waiting->data);
}

#endif
