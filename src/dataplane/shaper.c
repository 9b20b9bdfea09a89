#include "src/dataplane/shaper.h"

#include <net/ethernet.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/packing.h"
#include "src/dataplane/timing.h"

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
	shaper_keep(burst->path->shaper, waiting, (struct user_frame){frame->data, frame->length},
		    burst->priorities[index]);
	return MACSEC_PENDING;
}

void shaper_admit(struct burst *burst, bool patient)
{
	const struct link_policy *policy = burst->policy;
	const uint32_t longest = policy->carrier.encapsulate
					 ? policy->mtu + USER_FRAME_OVERHEAD
					 : secy_settings(policy->secy)->max_frame_bytes -
						   secy_overhead(policy->secy);
	struct rte_mbuf *copied[MACSEC_BURST_MAX];
	const uint8_t refusal = shaper_refusal(burst);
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

bool shaper_admit_probe(const struct burst *burst, unsigned int index)
{
	const struct link_policy *policy = burst->policy;
	const struct macsec_frame *frame = &burst->frames[index];
	struct shaper *shaper = burst->path->shaper;
	struct frame_queue *queue = &shaper->queues[CLASS_EXPRESS];
	struct waiting_frame *waiting = NULL;

	/* It finds room even where the LAN's express frames have filled the queue. */
	if (shaper_refusal(burst) == MACSEC_PENDING && !path_is_closed(burst->path) &&
	    !path_lacks_remote(burst->path) && frame->length <= policy->mtu + USER_FRAME_OVERHEAD &&
	    (!policy->carrier.rate || queue->frame_bytes < 2 * queue_limit(policy)))
		waiting = frame_queue_push(queue, frame->length,
					   policy->carrier.rate ? 4 * queue_limit(policy)
								: FRAME_QUEUE_BYTES);
	if (!waiting)
		return false;
	shaper_keep(shaper, waiting, (struct user_frame){frame->data, frame->length},
		    burst->priorities[index]);
	waiting->is_probe = true;
	return true;
}

/* A wire that has been idle has saved up next to nothing, and has long carried what passed it. */
void shaper_wake(struct shaper *shaper, uint64_t now)
{
	const uint64_t earliest = now - rte_get_tsc_hz() / 1000000 * IDLE_CREDIT_US;

	if (shaper->free_at < earliest) {
		shaper->free_at = earliest;
		atomic_store_explicit(&shaper->passing_bytes, 0, memory_order_relaxed);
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
		const struct waiting_frame *oldest;
		uint64_t lan_frames = 0;

		while ((oldest = frame_queue_oldest(&shaper->queues[frame_class]))) {
			lan_frames += !oldest->is_probe;
			drop_oldest(shaper, frame_class);
		}
		__atomic_fetch_add(paused ? &path->counters.frames[LINK_PAUSED]
					  : &shaper->expired[frame_class],
				   lan_frames, __ATOMIC_RELAXED);
	}
}

/* Makes the burst's next frame a copy of the oldest of @p frame_class. */
static void copy(struct burst *burst, const struct waiting_frame *waiting,
		 enum frame_class frame_class)
{
	struct macsec_frame *frame = &burst->frames[burst->count];

	memcpy(frame->data, waiting->data, waiting->length);
	frame->length = waiting->length;
	if (shaper_bypasses(burst->policy, waiting))
		frame->verdict = LINK_BYPASSED;
	burst->priorities[burst->count] = waiting->priorities;
	burst->lan_frames[burst->count] = !waiting->is_probe;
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
	const uint32_t room = packing_room(policy, pool);
	struct shaper *shaper = burst->path->shaper;

	shaper->express_lead = express_lead(burst, room);
	/* A worker that comes late makes up for it, but not with more than a policer would bear. */
	shaper->free_at = RTE_MAX(shaper->free_at, now - rte_get_tsc_hz() / 1000 * CATCH_UP_MS);
	if (rate && shaper->passing_bytes)
		occupy_wire(shaper, atomic_exchange(&shaper->passing_bytes, 0), rate);

	while (burst->count < MACSEC_BURST_MAX && (!rate || shaper_due(shaper) <= now)) {
		enum frame_class frame_class;
		const struct waiting_frame *next = shaper_next_frame(shaper, &frame_class);
		struct macsec_frame *frame;

		if (!(next || padding || shaper->keepalive_wanted) ||
		    !(frame = burst_extend(burst, rte_pktmbuf_alloc(pool))))
			break;
		if (next && (!policy->carrier.encapsulate || shaper_bypasses(policy, next)))
			copy(burst, next, frame_class);
		else
			packing_from_queues(burst, room, rate && shaper->free_at > now);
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
