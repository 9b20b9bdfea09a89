/* From the clear port to the secure port. */
#include "src/dataplane/cryptodev/device.h"
#include "src/dataplane/path.h"
#include "src/secy/sectag.h"

static bool can_admit(const struct link_policy *policy, unsigned int count)
{
	return secy_can_number(policy->secy, count);
}

/* Linux refuses padding after the ICV, so a frame that would need some gets it before the ICV. */
static void fit_lengths(struct burst *burst)
{
	const uint32_t shortest = MIN_FRAME_BYTES - secy_overhead(burst->policy->secy);
	const uint32_t longest = ETHERNET_HEADER_BYTES + burst->path->link->mtu;
	const struct macsec_frame *end = burst->frames + burst->count;

	for (struct macsec_frame *frame = burst->frames; frame < end; frame++) {
		if (likely(frame->length >= shortest && frame->length <= longest))
			continue;
		if (frame->length < shortest && frame->length >= ETHERNET_HEADER_BYTES)
			frame_pad(frame, shortest);
		if (frame->length > longest &&
		    frame->length > longest + VLAN_TAG_BYTES * vlan_count_tags(frame))
			frame->verdict = MACSEC_OUT_TOO_LONG;
	}
}

static void admit(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;

	burst_describe(burst);
	fit_lengths(burst);
	burst_mark(burst, policy->bypass, policy->bypass_count, LINK_BYPASSED);
	burst_drop_if_closed(burst, MACSEC_OUT_NO_SA);
	secy_number(policy->secy, burst->frames, burst->count);
}

static void transform(struct burst *burst, struct macsec_scratch *scratch)
{
	secy_tag(burst->policy->secy, burst->frames, burst->count);
	if (burst->policy->offload)
		offload_submit(burst);
	secy_seal(burst->policy->secy, burst->frames, burst->count, scratch);
}

static void settle(struct burst *burst)
{
	burst_limit_bypass(burst);
	burst_ready(burst);
}

const struct direction outbound_direction = {can_admit, admit, transform, settle};
