/*
 * A frame's way from the secure port to the clear port, from top to bottom. No step drops a frame:
 * it gives it a verdict, and the later steps pass it by. burst_finish() counts them all.
 */
#include <sys/eventfd.h>

#include "src/dataplane/burst.h"

static void stop_shared_keys(struct burst *burst, struct macsec_scratch *scratch)
{
	unsigned int stopped =
		secy_stop_shared_keys(burst->policy->secy, burst->frames, burst->count, scratch);

	if (stopped > 0)
		__atomic_fetch_add(&burst->path->link->evidence.shared_keys, stopped,
				   __ATOMIC_RELAXED);
}

/* On any worker: nothing before the replay check depends on order. */
static void transform(struct burst *burst, struct macsec_scratch *scratch)
{
	const struct link_policy *policy = burst->policy;

	burst_describe(burst);
	burst_mark(burst, &policy->eapol_ethertype, policy->eapol_ethertype != 0, LINK_MKPDU);
	burst_mark(burst, policy->bypass, policy->bypass_count, LINK_BYPASSED);
	if (path_is_closed(burst->path))
		burst_drop_pending(burst, MACSEC_IN_LATE);

	struct parse_findings findings = secy_parse(policy->secy, burst->frames, burst->count);

	/* These two need the frames as they came, and opening overwrites them. */
	if (findings.suspect)
		resync_offer(burst->path->link->sample, findings.suspect);
	if (findings.strays)
		stop_shared_keys(burst, scratch);

	if (policy->offload && burst->may_park)
		offload_submit(burst);
	secy_open(policy->secy, burst->frames, burst->count, scratch);
}

static void announce_mkpdus(struct link_handle *link)
{
	struct mkpdu_arrivals *arrivals = link->arrivals;

	if (atomic_exchange(&link->announced, true))
		return;
	link->next_announced = arrivals->first;
	while (!atomic_compare_exchange_weak(&arrivals->first, &link->next_announced, link))
		continue;
	eventfd_write(arrivals->event_fd, 1);
}

static void hand_over_mkpdus(struct burst *burst)
{
	struct link_handle *link = burst->path->link;
	bool handed = false;

	for (unsigned int i = 0; i < burst->count; i++) {
		struct macsec_frame *frame = &burst->frames[i];

		if (frame->verdict != LINK_MKPDU)
			continue;
		if (frame->length <= DATAPLANE_MAX_MKPDU_BYTES &&
		    mkpdu_queue_put(&link->mkpdus, frame->data, frame->length))
			handed = true;
		else
			frame->verdict = LINK_MKPDU_DROPPED;
	}
	if (handed)
		announce_mkpdus(link);
}

/* A peer chooses the tags inside its frames, and could so write into another link's VLAN. */
static void drop_other_links_vlans(struct burst *burst)
{
	const struct classifier *clear_links = *burst->path->clear_links;

	for (unsigned int i = 0; clear_links->link_count > 1 && i < burst->count; i++) {
		struct macsec_frame *frame = &burst->frames[i];

		if (!frame_leaves(frame))
			continue;
		/* Padding can complete a tag that was cut short. */
		frame_pad(frame, MIN_FRAME_BYTES);
		if (classify_as_another(clear_links, &burst->path->link->outbound, frame))
			frame->verdict = LINK_WRONG_VLAN;
	}
}

/* In the order of arrival. The ICVs are checked by now, so a forged PN cannot move the window. */
static void commit(struct burst *burst)
{
	secy_accept(burst->policy->secy, burst->frames, burst->count);
	if (burst->policy->eapol_ethertype)
		hand_over_mkpdus(burst);
	burst_limit_bypass(burst);
	burst_tag(burst);
	drop_other_links_vlans(burst);
	burst_ready(burst);
}

const struct direction inbound_direction = {.transform = transform, .commit = commit};
