/*
 * A frame's way from the secure port to the clear port, from top to bottom. No step drops a frame:
 * it gives it a verdict, and the later steps pass it by. burst_finish() counts them all.
 */
#include "src/dataplane/burst.h"
#include "src/dataplane/probes.h"
#include "src/dataplane/sightings.h"
#include "src/dataplane/unpacker.h"
#include "src/secy/sectag.h"

static void stop_shared_keys(struct burst *burst, struct macsec_scratch *scratch)
{
	unsigned int stopped =
		secy_stop_shared_keys(burst->policy->secy, burst->frames, burst->count, scratch);

	if (stopped > 0)
		__atomic_fetch_add(&burst->path->link->evidence.shared_keys, stopped,
				   __ATOMIC_RELAXED);
}

static inline struct parse_findings parse(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;

	if (policy->eapol_ethertype)
		burst_mark(burst, &policy->eapol_ethertype, 1, LINK_MKPDU);
	if (unlikely(policy->bypass_count > 0))
		burst_mark(burst, policy->bypass, policy->bypass_count, LINK_BYPASSED);
	if (path_is_closed(burst->path))
		burst_drop_pending(burst, MACSEC_IN_LATE);
	return secy_parse(policy->secy, burst->frames, burst->count);
}

/*
 * Some carriers add a priority tag. It comes off frames that the link knows what to do with; on any
 * other it may be the sender's own. @return Whether there was one, and so all are pending again.
 */
static __rte_noinline bool strip_priority_tags(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;
	bool stripped = false;

	for (struct macsec_frame *frame = burst->frames; frame < burst->frames + burst->count;
	     frame++) {
		if (!vlan_has_priority_tag(frame->data, frame->length))
			continue;

		const unsigned int type = load_be16(frame->data + VLAN_TAG_BYTES + ADDRESSES_BYTES);

		if (type == ETHERTYPE_MACSEC || (type == policy->eapol_ethertype && type != 0) ||
		    bypass_index(policy, type) < policy->bypass_count) {
			vlan_strip_tags(frame, 1);
			stripped = true;
		}
	}
	for (unsigned int i = 0; stripped && i < burst->count; i++)
		burst->frames[i].verdict = MACSEC_PENDING;
	return stripped;
}

/* On any worker: nothing before the replay check depends on order. */
static void transform(struct burst *burst, struct macsec_scratch *scratch)
{
	const struct link_policy *policy = burst->policy;

	burst_describe(burst, 0);

	struct parse_findings findings = parse(burst);

	if (unlikely(findings.untagged) && strip_priority_tags(burst))
		findings = parse(burst);
	if (unlikely(findings.untagged))
		sight_clear_frames(burst);

	/* These two need the frames as they came, and opening overwrites them. */
	if (findings.suspect)
		resync_offer(burst->path->link->sample, findings.suspect);
	if (findings.strays)
		stop_shared_keys(burst, scratch);

	if (policy->offload && burst->may_park)
		offload_submit(burst);
	secy_open(policy->secy, burst->frames, burst->count, scratch);
}

static struct udp_route sender_of(const struct burst *burst, unsigned int index)
{
	struct udp_route route = {0};

	if (burst->path->entry.tunnel)
		memcpy(&route, port_envelope_of(burst->mbufs[index]), sizeof(route));
	return route;
}

/* As dataplane_take_mkpdu() expects it: behind its sender. */
static bool queue_mkpdu(const struct burst *burst, unsigned int index)
{
	const struct macsec_frame *frame = &burst->frames[index];
	struct received_mkpdu mkpdu;

	if (frame->length > sizeof(mkpdu.frame))
		return false;
	mkpdu.sender = sender_of(burst, index);
	memcpy(mkpdu.frame, frame->data, frame->length);
	return mkpdu_queue_put(&burst->path->link->mkpdus, (const uint8_t *)&mkpdu,
			       sizeof(mkpdu.sender) + frame->length);
}

static __rte_noinline void hand_over_mkpdus(struct burst *burst)
{
	bool handed = false;

	for (unsigned int i = 0; i < burst->count; i++) {
		if (burst->frames[i].verdict != LINK_MKPDU)
			continue;
		if (queue_mkpdu(burst, i))
			handed = true;
		else
			burst->frames[i].verdict = LINK_MKPDU_DROPPED;
	}
	if (handed)
		arrivals_announce(&burst->path->link->has_mkpdus);
}

static __rte_noinline void follow_peer(struct burst *burst)
{
	struct link_handle *link = burst->path->link;
	const unsigned int version = link->remote.version;

	for (unsigned int i = 0; i < burst->count; i++) {
		if (burst->frames[i].verdict != MACSEC_IN_OK)
			continue;

		const struct udp_route sender = sender_of(burst, i);

		remote_follow(&link->remote, &burst->frames[i], &sender);
	}
	/* The link may be up now. */
	if (link->remote.version != version)
		arrivals_announce(&link->has_mkpdus);
}

/*
 * An MPPDU from the peer's own address is no use to the LAN: it is a keepalive, or the peer
 * encapsulates and we do not. One from any other address is the business of two hosts.
 */
static __rte_noinline void keep_back_mppdus(struct burst *burst)
{
	const struct macsec_frame *end = burst->frames + burst->count;

	burst->path->expects_mppdus = true;
	for (struct macsec_frame *frame = burst->frames; frame < end; frame++) {
		if (!is_mppdu(frame->data, frame->length) ||
		    !secy_has_verified(burst->policy->secy, frame) ||
		    (load_be64(frame->data + SOURCE_AT) ^ secy_sender(frame).sci) >> 16)
			continue;

		const bool is_keepalive = frame->length < MIN_FRAME_BYTES &&
					  load_be16(frame->data + ETHERNET_HEADER_BYTES) == 0;

		frame->verdict = is_keepalive ? LINK_KEEPALIVE : LINK_UNEXPECTED_MPPDU;
	}
}

/* In the order of arrival. The ICVs are checked by now, so a forged PN cannot move the window. */
static void commit(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;
	const struct pn_gaps gaps = secy_accept(policy->secy, burst->frames, burst->count);

	if (unlikely(gaps.skipped > 0 || gaps.filled > 0)) {
		shared_add(&burst->path->link->sightings.pns_skipped, gaps.skipped);
		shared_add(&burst->path->link->sightings.pns_filled, gaps.filled);
	}
	if (unlikely(waits_to_be_called(&burst->path->entry)))
		follow_peer(burst);
	if (unlikely(policy->has_probes || burst_has_cfm(burst)))
		probes_keep_back(burst);
	if (policy->eapol_ethertype)
		hand_over_mkpdus(burst);
	if (unlikely(policy->bypass_count > 0))
		burst_limit_bypass(burst);
	if (unlikely(policy->carrier.encapsulate)) {
		/* It takes the frames inside through the last three steps. */
		unpacker_ready(burst);
		return;
	}
	/* Looking at every frame costs 1%, and a peer that encapsulates sends nothing else. */
	if (unlikely(burst->path->expects_mppdus ||
		     is_mppdu(burst->frames[0].data, burst->frames[0].length)))
		keep_back_mppdus(burst);
	sight_inbound(burst);
	burst_tag(burst);
	burst_keep_to_own_vlan(burst);
	burst_ready(burst);
}

const struct direction inbound_direction = {.transform = transform, .commit = commit};
