#include "src/dataplane/packing.h"

#include <net/ethernet.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/shaper_state.h"
#include "src/dataplane/timing.h"

/* What a burst held when it came from the port. */
struct fresh_frames {
	unsigned int count;
	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	struct user_frame frames[MACSEC_BURST_MAX];
	struct vlan_priorities priorities[MACSEC_BURST_MAX];
};

/*
 * An MPPDU is no longer than the carrier takes, nor than a full frame needs, nor than goes in half
 * the time for which the peer waits for a fragment.
 */
uint32_t packing_room(const struct link_policy *policy, struct rte_mempool *pool)
{
	const struct carrier_config *carrier = &policy->carrier;
	const int64_t full_frame =
		RTE_MAX(policy->mtu, (uint32_t)ETH_DATA_LEN) + USER_FRAME_OVERHEAD;
	int64_t room = mppdu_next_step(ETHERNET_HEADER_BYTES + COMPONENT_HEADER_BYTES + full_frame);

	room = RTE_MIN(room, (int64_t)secy_settings(policy->secy)->max_frame_bytes -
				     secy_overhead(policy->secy));
	room = RTE_MIN(room, (int64_t)port_pool_room(pool));
	if (carrier->rate)
		room = RTE_MIN(room, (int64_t)(carrier->rate / 8 * LONGEST_MPPDU_MS / 1000));
	room = RTE_MAX(room, MIN_MPPDU_ROOM);
	return carrier->privacy == PRIVACY_PAD ? mppdu_next_step(room + 1) - PAD_STEP_BYTES : room;
}

static uint32_t padded_bytes(const struct link_policy *policy, const struct mppdu *mppdu)
{
	const uint32_t length =
		RTE_MAX(mppdu->length, MIN_FRAME_BYTES - secy_overhead(policy->secy));

	switch (policy->carrier.privacy) {
	case PRIVACY_CONSTANT:
		return mppdu->room;
	case PRIVACY_PAD:
		return mppdu_next_step(length);
	default:
		return length;
	}
}

static bool same_priorities(struct vlan_priorities one, struct vlan_priorities other)
{
	return one.outer == other.outer && one.inner == other.inner;
}

static void end_mppdu(struct burst *burst, struct mppdu *mppdu)
{
	burst->lan_frames[burst->count] = mppdu->ended_frames;
	burst->frames[burst->count].length =
		mppdu_end(mppdu, &burst->path->shaper->packer, padded_bytes(burst->policy, mppdu));
}

void packing_from_queues(struct burst *burst, uint32_t room, bool express_only)
{
	const struct link_policy *policy = burst->policy;
	const bool constant = policy->carrier.privacy == PRIVACY_CONSTANT;
	const bool shows_priority = !constant && has_outer_header(&burst->path->exit);
	struct shaper *shaper = burst->path->shaper;
	struct macsec_frame *frame = &burst->frames[burst->count];
	struct vlan_priorities *priorities = &burst->priorities[burst->count];
	struct mppdu mppdu = mppdu_begin(frame->data, room, policy->mppdu_addresses);
	const struct waiting_frame *next;
	enum frame_class frame_class;
	unsigned int probes = 0;

	while ((next = shaper_next_frame(shaper, &frame_class)) && !shaper_bypasses(policy, next)) {
		if (express_only && frame_class != CLASS_EXPRESS)
			break;
		/* The carrier treats an MPPDU as one priority, so it holds frames of only one. */
		if (shows_priority && mppdu.user_bytes == 0)
			*priorities = next->priorities;
		else if (shows_priority && !same_priorities(*priorities, next->priorities))
			break;
		/* Cutting gains nothing if the next MPPDU would carry only the rest. */
		if (!mppdu_add(&mppdu, &shaper->packer, frame_class, next->data, next->length,
			       constant || shaper->queues[frame_class].count > 1))
			break;
		probes += next->is_probe;
		frame_queue_pop(&shaper->queues[frame_class]);
	}
	end_mppdu(burst, &mppdu);
	burst->lan_frames[burst->count] -= probes;
}

/*
 * Makes the burst's next frame an MPPDU of frames that have just come, from @p next on.
 * @return The first that is left.
 */
static unsigned int pack_fresh_frames(struct burst *burst, uint32_t room,
				      const struct fresh_frames *fresh, unsigned int next)
{
	const bool shows_priority = has_outer_header(&burst->path->exit);
	const struct vlan_priorities priorities = fresh->priorities[next];
	struct packer *packer = &burst->path->shaper->packer;
	struct mppdu mppdu =
		mppdu_begin(burst->frames[burst->count].data, room, burst->policy->mppdu_addresses);

	while (next < fresh->count &&
	       (!shows_priority || same_priorities(fresh->priorities[next], priorities)) &&
	       mppdu_add(&mppdu, packer, CLASS_EXPRESS, fresh->frames[next].data,
			 fresh->frames[next].length, next + 1 < fresh->count))
		next++;
	if (shows_priority)
		burst->priorities[burst->count] = priorities;
	end_mppdu(burst, &mppdu);
	return next;
}

static bool can_pack_at_once(const struct burst *burst)
{
	const struct link_policy *policy = burst->policy;
	const uint32_t longest = policy->mtu + USER_FRAME_OVERHEAD;
	bool all_fit = true;

	if (!policy->carrier.encapsulate || policy->carrier.rate ||
	    shaper_has_frames(burst->path->shaper) || shaper_refusal(burst) != MACSEC_PENDING ||
	    !secy_can_number(policy->secy, MACSEC_BURST_MAX))
		return false;
	for (const struct macsec_frame *frame = burst->frames; frame < burst->frames + burst->count;
	     frame++)
		all_fit &= frame->verdict == MACSEC_PENDING &&
			   frame->length - ETHERNET_HEADER_BYTES <= longest - ETHERNET_HEADER_BYTES;
	return all_fit;
}

bool packing_at_once(struct burst *burst, struct rte_mempool *pool)
{
	if (!can_pack_at_once(burst))
		return false;

	const uint32_t room = packing_room(burst->policy, pool);
	struct shaper *shaper = burst->path->shaper;
	struct fresh_frames fresh;
	unsigned int next = 0, reused = 0;

	fresh.count = burst->count;
	memcpy((void *)fresh.mbufs, (void *)burst->mbufs, sizeof(fresh.mbufs));
	for (unsigned int i = 0; i < burst->count; i++)
		fresh.frames[i] =
			(struct user_frame){burst->frames[i].data, burst->frames[i].length};
	memcpy(fresh.priorities, burst->priorities, sizeof(fresh.priorities));
	for (burst->count = 0; next < fresh.count && burst->count < MACSEC_BURST_MAX;
	     burst->count++) {
		/* The mbuf of a frame that has just been packed is in the nearest cache. */
		const bool reuses = reused < next && fresh.mbufs[reused]->pool == pool;

		if (!burst_extend(burst, reuses ? fresh.mbufs[reused++] : rte_pktmbuf_alloc(pool)))
			break;
		next = pack_fresh_frames(burst, room, &fresh, next);
	}
	burst->form = burst->count > 0 ? BURST_SHAPED : BURST_PLAIN;

	/* The packer remembers how much of the first has gone. An empty queue holds any burst. */
	for (; next < fresh.count; next++)
		shaper_keep(shaper,
			    frame_queue_push(&shaper->queues[CLASS_EXPRESS],
					     fresh.frames[next].length, FRAME_QUEUE_BYTES),
			    fresh.frames[next], fresh.priorities[next]);
	rte_pktmbuf_free_bulk(fresh.mbufs + reused, fresh.count - reused);
	return true;
}
