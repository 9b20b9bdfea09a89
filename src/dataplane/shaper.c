#include "src/dataplane/shaper.h"

#include <net/ethernet.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/timing.h"

/* What a burst held when it came from the port. */
struct arrivals {
	unsigned int count;
	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	struct user_frame frames[MACSEC_BURST_MAX];
	struct vlan_priorities priorities[MACSEC_BURST_MAX];
};

/* The addresses of spanning tree: 802.1Q Table 8-1 for customers and providers, and PVST+. */
static bool is_bpdu(const uint8_t *frame)
{
	const uint64_t destination = load_be64(frame) >> 16;

	return destination == 0x0180c2000000 || destination == 0x0180c2000008 ||
	       destination == 0x01000ccccccd;
}

static enum frame_class class_of(const struct burst *burst, unsigned int index)
{
	const struct carrier_config *carrier = &burst->policy->carrier;
	const uint8_t *frame = burst->frames[index].data;
	const unsigned int type = load_be16(frame + ADDRESSES_BYTES);

	/* 802.1AEdk calls a lone channel express. A reload lets none pass a backlog. */
	if (!carrier->rate)
		return burst->path->shaper->queues[CLASS_BULK].count ? CLASS_BULK : CLASS_EXPRESS;
	if (carrier->express >> vlan_priority(burst->priorities[index]) & 1 || type == ETH_P_1588 ||
	    type == ETH_P_SLOW || type == ETH_P_LLDP || is_bpdu(frame))
		return CLASS_EXPRESS;
	return CLASS_BULK;
}

/* A queue holds what the wire carries in QUEUE_MS, and at a low rate still two full frames. */
static uint64_t queue_limit(const struct link_policy *policy)
{
	return RTE_MAX(policy->carrier.rate / 8 * QUEUE_MS / 1000,
		       2 * (uint64_t)(policy->mtu + USER_FRAME_OVERHEAD));
}

static void keep(const struct shaper *shaper, struct waiting_frame *waiting,
		 struct user_frame frame, struct vlan_priorities priorities)
{
	waiting->since = shaper->wire_bytes;
	waiting->priorities = priorities;
	memcpy(waiting->data, frame.data, frame.length);
}

/* @return MACSEC_PENDING, or why the queue does not take the frame. */
static uint8_t enqueue(const struct burst *burst, unsigned int index, bool patient)
{
	const struct link_policy *policy = burst->policy;
	const struct macsec_frame *frame = &burst->frames[index];
	const enum frame_class frame_class = class_of(burst, index);
	struct frame_queue *queue = &burst->path->shaper->queues[frame_class];
	const bool limited = policy->carrier.rate && !patient;
	const uint64_t limit = limited ? queue_limit(policy) : FRAME_QUEUE_BYTES;
	const uint64_t overhead =
		policy->carrier.encapsulate
			? COMPONENT_HEADER_BYTES
			: outer_header_wire_bytes(&burst->path->exit) + secy_overhead(policy->secy);
	struct waiting_frame *waiting = NULL;

	/* The shortest frames take twice their length of the ring, whose end may go unused. */
	if (queue->frame_bytes + queue->count * overhead < limit)
		waiting = frame_queue_push(queue, frame->length, 4 * limit);
	if (!waiting)
		return limited ? LINK_EXPRESS_DROPPED + frame_class : LINK_QUEUE_FULL;
	keep(burst->path->shaper, waiting, (struct user_frame){frame->data, frame->length},
	     burst->priorities[index]);
	return MACSEC_PENDING;
}

/* So that a frame which the SecY would refuse takes no room in a queue, and no time on the wire. */
static uint8_t refusal_of(const struct burst *burst)
{
	const struct macsec_secy *secy = burst->policy->secy;

	if (!secy_settings(secy)->protect || secy_active_tx_sa(secy).state)
		return MACSEC_PENDING;
	return secy_tx_sc(secy).sa_count > 0 ? MACSEC_OUT_PN_EXHAUSTED : MACSEC_OUT_NO_SA;
}

void shaper_admit(struct burst *burst, bool patient)
{
	const struct link_policy *policy = burst->policy;
	const uint32_t longest = policy->carrier.encapsulate
					 ? policy->mtu + USER_FRAME_OVERHEAD
					 : secy_settings(policy->secy)->max_frame_bytes -
						   secy_overhead(policy->secy);
	struct rte_mbuf *copied[MACSEC_BURST_MAX];
	const uint8_t refusal = refusal_of(burst);
	unsigned int dropped = 0;

	for (unsigned int i = 0; i < burst->count; i++) {
		struct macsec_frame frame = burst->frames[i];

		if (frame.verdict == MACSEC_PENDING)
			frame.verdict = frame.length < ETHERNET_HEADER_BYTES ? MACSEC_OUT_TOO_SHORT
					: frame.length > longest             ? MACSEC_OUT_TOO_LONG
									     : refusal;
		if (frame.verdict == MACSEC_PENDING || frame.verdict == LINK_BYPASSED)
			frame.verdict = enqueue(burst, i, patient);
		if (frame.verdict == MACSEC_PENDING) {
			copied[i - dropped] = burst->mbufs[i];
		} else {
			burst->frames[dropped] = frame;
			burst->mbufs[dropped++] = burst->mbufs[i];
		}
	}
	rte_pktmbuf_free_bulk(copied, burst->count - dropped);
	burst->count = dropped;
}

/* A wire that has been idle has saved up next to nothing, and has long carried the MKPDUs. */
void shaper_wake(struct shaper *shaper, uint64_t now)
{
	const uint64_t earliest = now - rte_get_tsc_hz() / 1000000 * IDLE_CREDIT_US;

	if (shaper->free_at < earliest) {
		shaper->free_at = earliest;
		atomic_store_explicit(&shaper->mkpdu_bytes, 0, memory_order_relaxed);
	}
}

static void drop_oldest(struct shaper *shaper, enum frame_class frame_class)
{
	frame_queue_pop(&shaper->queues[frame_class]);
	shaper->packer.classes[frame_class].packed = 0;
}

/* By the wire's time and not the clock's, so that a worker which loses its CPU drops nothing. */
void shaper_expire(const struct burst *burst)
{
	const struct link_policy *policy = burst->policy;
	struct shaper *shaper = burst->path->shaper;
	/* Twice a full queue, and the frame that its limit may be passed by. */
	const uint64_t patience_bytes = 2 * queue_limit(policy) + policy->mtu;
	const struct waiting_frame *oldest;

	while (policy->carrier.rate && (oldest = frame_queue_oldest(&shaper->queues[CLASS_BULK])) &&
	       shaper->wire_bytes - oldest->since > patience_bytes &&
	       shaper->packer.classes[CLASS_BULK].packed == 0) {
		drop_oldest(shaper, CLASS_BULK);
		shared_add(&shaper->expired[CLASS_BULK], 1);
	}
}

void shaper_flush(struct path *path, bool paused)
{
	struct shaper *shaper = path->shaper;

	for (enum frame_class frame_class = CLASS_EXPRESS; frame_class < CLASS_COUNT;
	     frame_class++) {
		__atomic_fetch_add(paused ? &path->counters.frames[LINK_PAUSED]
					  : &shaper->expired[frame_class],
				   shaper->queues[frame_class].count, __ATOMIC_RELAXED);
		while (shaper->queues[frame_class].count > 0)
			drop_oldest(shaper, frame_class);
	}
}

/* Strict priority. @return NULL if no frame waits. */
static const struct waiting_frame *next_frame(const struct shaper *shaper,
					      enum frame_class *frame_class)
{
	*frame_class = shaper->queues[CLASS_EXPRESS].count > 0 ? CLASS_EXPRESS : CLASS_BULK;
	return frame_queue_oldest(&shaper->queues[*frame_class]);
}

/*
 * An MPPDU is no longer than the carrier takes, nor than a full frame needs, nor than goes in half
 * the time for which the peer waits for a fragment.
 */
static uint32_t mppdu_room(const struct link_policy *policy, struct rte_mempool *pool)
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

/* Makes the burst's next frame an MPPDU of what waits and fits, which may be nothing. */
static void pack(struct burst *burst, uint32_t room, bool express_only)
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

	while ((next = next_frame(shaper, &frame_class)) && !policy_bypasses(policy, next->data)) {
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
		frame_queue_pop(&shaper->queues[frame_class]);
	}
	end_mppdu(burst, &mppdu);
}

/* Likewise, of frames that have just come, from @p next on. @return The first that is left. */
static unsigned int pack_arrivals(struct burst *burst, uint32_t room,
				  const struct arrivals *arrivals, unsigned int next)
{
	const bool shows_priority = has_outer_header(&burst->path->exit);
	const struct vlan_priorities priorities = arrivals->priorities[next];
	struct packer *packer = &burst->path->shaper->packer;
	struct mppdu mppdu =
		mppdu_begin(burst->frames[burst->count].data, room, burst->policy->mppdu_addresses);

	while (next < arrivals->count &&
	       (!shows_priority || same_priorities(arrivals->priorities[next], priorities)) &&
	       mppdu_add(&mppdu, packer, CLASS_EXPRESS, arrivals->frames[next].data,
			 arrivals->frames[next].length, next + 1 < arrivals->count))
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
	    shaper_has_frames(burst->path->shaper) || refusal_of(burst) != MACSEC_PENDING ||
	    !secy_can_number(policy->secy, MACSEC_BURST_MAX))
		return false;
	for (const struct macsec_frame *frame = burst->frames; frame < burst->frames + burst->count;
	     frame++)
		all_fit &= frame->verdict == MACSEC_PENDING &&
			   frame->length - ETHERNET_HEADER_BYTES <= longest - ETHERNET_HEADER_BYTES;
	return all_fit;
}

bool shaper_pack_at_once(struct burst *burst, struct rte_mempool *pool)
{
	if (!can_pack_at_once(burst))
		return false;

	const uint32_t room = mppdu_room(burst->policy, pool);
	struct shaper *shaper = burst->path->shaper;
	struct arrivals arrivals;
	unsigned int next = 0, reused = 0;

	arrivals.count = burst->count;
	memcpy((void *)arrivals.mbufs, (void *)burst->mbufs, sizeof(arrivals.mbufs));
	for (unsigned int i = 0; i < burst->count; i++)
		arrivals.frames[i] =
			(struct user_frame){burst->frames[i].data, burst->frames[i].length};
	memcpy(arrivals.priorities, burst->priorities, sizeof(arrivals.priorities));
	for (burst->count = 0; next < arrivals.count && burst->count < MACSEC_BURST_MAX;
	     burst->count++) {
		/* The mbuf of a frame that has just been packed is in the nearest cache. */
		const bool reuses = reused < next && arrivals.mbufs[reused]->pool == pool;

		if (!burst_extend(burst,
				  reuses ? arrivals.mbufs[reused++] : rte_pktmbuf_alloc(pool)))
			break;
		next = pack_arrivals(burst, room, &arrivals, next);
	}
	burst->form = burst->count > 0 ? BURST_SHAPED : BURST_PLAIN;

	/* The packer remembers how much of the first has gone. An empty queue holds any burst. */
	for (; next < arrivals.count; next++)
		keep(shaper,
		     frame_queue_push(&shaper->queues[CLASS_EXPRESS], arrivals.frames[next].length,
				      FRAME_QUEUE_BYTES),
		     arrivals.frames[next], arrivals.priorities[next]);
	rte_pktmbuf_free_bulk(arrivals.mbufs + reused, arrivals.count - reused);
	return true;
}

/* Makes the burst's next frame a copy of the oldest of @p frame_class. */
static void copy(struct burst *burst, const struct waiting_frame *waiting,
		 enum frame_class frame_class)
{
	struct macsec_frame *frame = &burst->frames[burst->count];

	memcpy(frame->data, waiting->data, waiting->length);
	frame->length = waiting->length;
	if (policy_bypasses(burst->policy, frame->data))
		frame->verdict = LINK_BYPASSED;
	burst->priorities[burst->count] = waiting->priorities;
	burst->lan_frames[burst->count] = 1;
	drop_oldest(burst->path->shaper, frame_class);
}

static void occupy_wire(struct shaper *shaper, uint64_t bytes, uint64_t rate)
{
	const uint64_t scaled = bytes * 8 * rte_get_tsc_hz() + shaper->remainder % rate;

	shaper->wire_bytes += bytes;
	shaper->free_at += scaled / rate;
	shaper->remainder = scaled % rate;
}

static uint32_t wire_bytes(const struct burst *burst, const struct macsec_frame *frame)
{
	const uint32_t protection =
		frame->verdict == LINK_BYPASSED ? 0 : secy_overhead(burst->policy->secy);

	return RTE_MAX(frame->length + protection, (uint32_t)MIN_FRAME_BYTES) +
	       outer_header_wire_bytes(&burst->path->exit);
}

/*
 * An express frame does not wait out the bulk frame before it: it goes at once, and the next bulk
 * frame waits for both. Any policer allows a burst of two frames. A constant channel cannot show
 * that a frame has come.
 */
static uint64_t express_lead(const struct burst *burst, uint32_t room)
{
	const struct link_policy *policy = burst->policy;
	const struct macsec_frame longest = {
		.length = policy->carrier.encapsulate ? room : policy->mtu + USER_FRAME_OVERHEAD};

	if (!policy->carrier.rate || policy->carrier.privacy == PRIVACY_CONSTANT)
		return 0;
	return rte_get_tsc_hz() * 8 * wire_bytes(burst, &longest) / policy->carrier.rate;
}

void shaper_fill(struct burst *burst, struct rte_mempool *pool, uint64_t now, bool padding)
{
	const struct link_policy *policy = burst->policy;
	const uint64_t rate = policy->carrier.rate;
	const uint32_t room = mppdu_room(policy, pool);
	struct shaper *shaper = burst->path->shaper;

	shaper->express_lead = express_lead(burst, room);
	/* A worker that comes late makes up for it, but not with more than a policer would bear. */
	shaper->free_at = RTE_MAX(shaper->free_at, now - rte_get_tsc_hz() / 1000 * CATCH_UP_MS);
	if (rate && shaper->mkpdu_bytes)
		occupy_wire(shaper, atomic_exchange(&shaper->mkpdu_bytes, 0), rate);

	while (burst->count < MACSEC_BURST_MAX && (!rate || shaper_due(shaper) <= now)) {
		enum frame_class frame_class;
		const struct waiting_frame *next = next_frame(shaper, &frame_class);
		struct macsec_frame *frame;

		if (!(next || padding || shaper->keepalive_wanted) ||
		    !(frame = burst_extend(burst, rte_pktmbuf_alloc(pool))))
			break;
		if (next && (!policy->carrier.encapsulate || policy_bypasses(policy, next->data)))
			copy(burst, next, frame_class);
		else
			pack(burst, room, rate && shaper->free_at > now);
		if (shaper->keepalive_wanted)
			shaper->keepalive_wanted = false;
		if (rate)
			occupy_wire(shaper, wire_bytes(burst, frame), rate);
		burst->count++;
	}
}

/* A LAN's frame shares the fate of the MPPDU in which it ends. */
void shaper_finish(struct burst *burst)
{
	struct layered_counts *counts = &burst->path->shaper->counts;

	burst_settle(burst);
	secy_count(burst->policy->secy, burst->frames, burst->count, &counts->frames,
		   &burst->path->link->evidence);
	for (unsigned int i = 0; i < burst->count; i++)
		shared_add(frame_leaves(&burst->frames[i]) ? &counts->forwarded : &counts->dropped,
			   burst->lan_frames[i]);
}
