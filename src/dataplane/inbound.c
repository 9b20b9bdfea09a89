/* From the secure port to the clear port. */
#include <sys/eventfd.h>

#include "src/dataplane/cryptodev/device.h"
#include "src/dataplane/mkpdu_ring.h"
#include "src/dataplane/path.h"

static void stop_shared_keys(struct burst *burst, struct macsec_scratch *scratch)
{
	unsigned int stopped =
		secy_stop_shared_keys(burst->policy->secy, burst->frames, burst->count, scratch);

	if (stopped > 0)
		__atomic_fetch_add(&burst->path->link->evidence.shared_keys, stopped,
				   __ATOMIC_RELAXED);
}

/* Nothing before the replay check depends on order, so a burst needs no admitting. */
static void transform(struct burst *burst, struct macsec_scratch *scratch)
{
	const struct link_policy *policy = burst->policy;

	burst_describe(burst);
	burst_mark(burst, &policy->eapol_ethertype, policy->eapol_ethertype != 0, LINK_MKPDU);
	burst_mark(burst, policy->bypass, policy->bypass_count, LINK_BYPASSED);
	burst_drop_if_closed(burst, MACSEC_IN_LATE);

	struct parse_findings findings = secy_parse(policy->secy, burst->frames, burst->count);

	if (findings.suspect)
		resync_offer(burst->path->link->sample, findings.suspect);
	if (findings.strays)
		stop_shared_keys(burst, scratch);
	if (policy->offload)
		offload_submit(burst);
	secy_open(policy->secy, burst->frames, burst->count, scratch);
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
		    mkpdu_ring_put(link->mkpdus, frame->data, frame->length))
			handed = true;
		else
			frame->verdict = LINK_MKPDU_DROPPED;
	}
	if (handed)
		eventfd_write(link->mkpdu_fd, 1);
}

static void settle(struct burst *burst)
{
	secy_accept(burst->policy->secy, burst->frames, burst->count);
	if (burst->policy->eapol_ethertype)
		hand_over_mkpdus(burst);
	burst_limit_bypass(burst);
	burst_ready(burst);
}

const struct direction inbound_direction = {.transform = transform, .settle = settle};
