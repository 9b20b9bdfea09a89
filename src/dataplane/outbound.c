/*
 * A frame's way from the clear port to the secure port, from top to bottom. No step drops a frame:
 * it gives it a verdict, and the later steps pass it by. burst_finish() counts them all.
 */
#include "src/dataplane/burst.h"
#include "src/dataplane/probes.h"
#include "src/dataplane/sightings.h"

static bool has_lease(const struct link_policy *policy, unsigned int count)
{
	return secy_can_number(policy->secy, count);
}

/* Linux refuses padding after the ICV, so a frame that would need some gets it before the ICV. */
static void fit_lengths(struct burst *burst)
{
	const uint32_t shortest = MIN_FRAME_BYTES - secy_overhead(burst->policy->secy);
	const uint32_t longest = ETHERNET_HEADER_BYTES + burst->policy->mtu;
	const struct macsec_frame *end = burst->frames + burst->count;

	for (struct macsec_frame *frame = burst->frames; frame < end; frame++) {
		if (likely(frame->length >= shortest && frame->length <= longest))
			continue;
		if (frame->length < shortest && frame->length >= ETHERNET_HEADER_BYTES)
			frame_pad(frame, shortest);
		/* The LAN's own VLAN tags do not count against its MTU. */
		if (frame->length > longest &&
		    frame->length > longest + VLAN_TAG_BYTES * vlan_count_tags(frame))
			frame->verdict = MACSEC_OUT_TOO_LONG;
	}
}

/* If no tag chose the link, it is a frame's own that gives it a priority. */
static inline void read_priorities(struct burst *burst)
{
	const struct path *path = burst->path;

	if (path->entry.vlan_count > 0 ||
	    !(has_outer_header(&path->exit) || burst->policy->carrier.rate))
		return;
	for (unsigned int i = 0; i < burst->count; i++)
		burst->priorities[i] = vlan_own_priorities(&burst->frames[i]);
}

/* What cannot be sent takes no place in a queue, and no PN. */
static inline void drop_if_closed(struct burst *burst)
{
	if (path_is_closed(burst->path))
		burst_drop_pending(burst, MACSEC_OUT_NO_SA);
	if (path_lacks_remote(burst->path))
		burst_drop_all(burst, LINK_NO_REMOTE);
}

/* In the order of arrival. On a link with a shaper, the frames then wait in that; see shaper.h. */
static void screen(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;

	burst_describe(burst, MACSEC_HEADROOM);
	read_priorities(burst);
	fit_lengths(burst);
	sight_outbound(burst);
	if (unlikely(policy->has_probes))
		probes_refuse_false_ones(burst);
	if (unlikely(policy->bypass_count > 0)) {
		burst_mark(burst, policy->bypass, policy->bypass_count, LINK_BYPASSED);
		burst_limit_bypass(burst);
	}
	drop_if_closed(burst);
}

/* In the order in which frames will leave, so that PNs rise in that order. */
static void pull(struct burst *burst)
{
	if (unlikely(burst->form != BURST_PLAIN))
		drop_if_closed(burst);
	secy_number(burst->policy->secy, burst->frames, burst->count);
}

/* On any worker. A crypto device takes what it can, and the CPU seals the rest. */
static void transform(struct burst *burst, struct macsec_scratch *scratch)
{
	const struct link_policy *policy = burst->policy;

	secy_tag(policy->secy, burst->frames, burst->count);
	if (policy->offload && burst->may_park)
		offload_submit(burst);
	secy_seal(policy->secy, burst->frames, burst->count, scratch);
}

/* In that order again, so that a peer with a replay window of 0 accepts every frame. */
static void commit(struct burst *burst)
{
	burst_tag(burst);
	burst_ready(burst);
}

const struct direction outbound_direction = {has_lease, screen, pull, transform, commit};
