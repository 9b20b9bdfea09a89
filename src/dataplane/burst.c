#include "src/dataplane/burst.h"

#include <rte_cycles.h>
#include <rte_prefetch.h>

#include "src/dataplane/capture.h"
#include "src/secy/sectag.h"

void burst_describe(struct burst *burst, unsigned int headroom)
{
	const struct attachment_config *entry = &burst->path->entry;
	const unsigned int shortest = MACSEC_HEADROOM + MIN_FRAME_BYTES + MACSEC_TAILROOM;
	const unsigned int count = burst->count;

	for (unsigned int i = 0; i < count; i++) {
		struct macsec_frame *frame = &burst->frames[i];
		const struct rte_mbuf *mbuf = burst->mbufs[i];

		frame->data = rte_pktmbuf_mtod(mbuf, uint8_t *);
		frame->length = mbuf->data_len;
		frame->verdict = MACSEC_PENDING;
		/* A NIC leaves a frame in no near cache. Even the shortest may span three lines. */
		rte_prefetch0(frame->data - headroom);
		rte_prefetch0(frame->data - headroom + shortest / 2);
		rte_prefetch0(frame->data - headroom + shortest - 1);
	}
	if (has_outer_header(entry))
		outer_headers_strip(burst->frames, burst->priorities, count, entry);
	else
		memset(burst->priorities, 0, sizeof(burst->priorities));
}

void burst_mark(struct burst *burst, const uint16_t *ethertypes, size_t count, uint8_t verdict)
{
	for (unsigned int i = 0; i < burst->count; i++) {
		struct macsec_frame *frame = &burst->frames[i];

		if (frame->verdict != MACSEC_PENDING || frame->length < ETHERNET_HEADER_BYTES)
			continue;
		for (size_t j = 0; j < count; j++)
			if (load_be16(frame->data + ADDRESSES_BYTES) == ethertypes[j])
				frame->verdict = verdict;
	}
}

void burst_drop_pending(struct burst *burst, uint8_t verdict)
{
	for (unsigned int i = 0; i < burst->count; i++) {
		if (burst->frames[i].verdict == MACSEC_PENDING) {
			burst->frames[i].verdict = verdict;
			/* A late frame holds here the window that it needed: none would do. */
			burst->frames[i].text_bytes = 0;
		}
	}
}

void burst_drop_all(struct burst *burst, uint8_t verdict)
{
	for (unsigned int i = 0; i < burst->count; i++) {
		struct macsec_frame *frame = &burst->frames[i];

		if (frame->verdict == MACSEC_PENDING || frame_leaves(frame)) {
			frame->verdict = verdict;
			frame_without_sectag(frame);
		}
	}
}

static bool within_bypass_rate(uint64_t *due)
{
	uint64_t interval = rte_get_tsc_hz() / BYPASS_FRAMES_PER_SECOND;
	uint64_t now = rte_rdtsc();

	if (*due >= now + BYPASS_BURST_FRAMES * interval)
		return false;
	*due = RTE_MAX(*due, now) + interval;
	return true;
}

/* Each protocol has its own budget, so that a flood of LLDP does not silence PTP. */
void burst_limit_bypass(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;

	for (unsigned int i = 0; i < burst->count; i++) {
		struct macsec_frame *frame = &burst->frames[i];

		if (frame->verdict != LINK_BYPASSED)
			continue;

		const size_t protocol =
			bypass_index(policy, load_be16(frame->data + ADDRESSES_BYTES));

		if (within_bypass_rate(&burst->path->bypass_due[protocol]))
			continue;
		frame->verdict = LINK_BYPASS_LIMITED;
		shared_write(&burst->path->link->sightings.bypass_limited,
			     policy->bypass[protocol]);
	}
}

/* Only the priority of a tag crosses the gateway: its VLAN id was never under the ICV. */
void burst_insert_headers(struct burst *burst)
{
	const struct attachment_config *exit = &burst->path->exit;
	const struct udp_route route =
		exit->tunnel ? remote_route(&burst->path->link->remote) : (struct udp_route){0};

	for (unsigned int first = 0, end; first < burst->count; first = end + 1) {
		for (end = first; end < burst->count && frame_leaves(&burst->frames[end]); end++)
			frame_pad(&burst->frames[end], ETHERNET_HEADER_BYTES);
		outer_headers_insert(burst->frames + first, burst->priorities + first, end - first,
				     exit, &route);
	}
}

/* A peer chooses the tags inside its frames, and could so write into another link's VLAN. */
void burst_keep_to_own_vlan(struct burst *burst)
{
	const struct path *outbound = &burst->path->link->outbound;
	const struct classifier *clear_links = *burst->path->clear_links;

	for (unsigned int i = 0; clear_links->link_count > 1 && i < burst->count; i++) {
		struct macsec_frame *frame = &burst->frames[i];

		if (!frame_leaves(frame))
			continue;
		/* Padding can complete a tag that was cut short. */
		frame_pad(frame, MIN_FRAME_BYTES);
		if (vlan_has_more_tags(frame, burst->path->exit.vlan_count) &&
		    classify_as_another(clear_links, outbound, frame))
			frame->verdict = LINK_WRONG_VLAN;
	}
}

static void update_mbuf(struct rte_mbuf *mbuf, const struct macsec_frame *frame)
{
	const uint32_t length = frame->length;

	mbuf->data_off = frame->data - (uint8_t *)mbuf->buf_addr;
	mbuf->pkt_len = mbuf->data_len = length;
}

/* A shortcut for the frames before the first that is dropped or padded. @return How many. */
static unsigned int ready_plain_frames(struct burst *burst, const struct port *port)
{
	const uint32_t longest = port->max_frame_bytes;
	const unsigned int count = burst->count;
	unsigned int i = 0;

	for (const struct macsec_frame *frame = burst->frames; i < count; i++, frame++) {
		if (!macsec_verdict_passes(frame->verdict) || frame->length < MIN_FRAME_BYTES ||
		    frame->length > longest)
			break;
		update_mbuf(burst->mbufs[i], frame);
	}
	return i;
}

void burst_ready(struct burst *burst)
{
	const struct port *port = burst->path->egress->port;
	const unsigned int count = burst->count;
	unsigned int leaving = ready_plain_frames(burst, port);

	for (unsigned int i = leaving; i < count; i++) {
		struct macsec_frame *frame = &burst->frames[i];
		struct rte_mbuf *mbuf = burst->mbufs[i];

		if (frame_leaves(frame) && !port_fits(port, frame->data, frame->length))
			frame->verdict = LINK_TOO_LONG;
		if (!frame_leaves(frame)) {
			rte_pktmbuf_free(mbuf);
			continue;
		}
		frame_pad(frame, MIN_FRAME_BYTES);
		update_mbuf(mbuf, frame);
		burst->mbufs[leaving++] = mbuf;
	}
	burst->leaving = leaving;
	burst->sent = burst->dropped = 0;
	capture_exit(burst);
}

/* Drops the next of the frames that leave. */
static void drop_next(struct burst *burst, uint8_t verdict)
{
	burst->dropped |= UINT32_C(1) << burst->sent;
	burst->drop_verdicts[burst->sent] = verdict;
	rte_pktmbuf_free(burst->mbufs[burst->sent++]);
}

bool burst_send(struct burst *burst)
{
	static const uint8_t verdicts[] = {
		[PORT_FULL_OR_DOWN] = LINK_QUEUE_FULL,
		[PORT_TOO_LONG] = LINK_TOO_LONG,
		[PORT_NO_ROUTE] = LINK_NO_REMOTE,
	};

	while (burst->sent < burst->leaving) {
		struct port_sent sent = egress_send(burst->path->egress, &burst->mbufs[burst->sent],
						    burst->leaving - burst->sent);

		burst->sent += sent.count;
		if (!sent.refused)
			break;
		drop_next(burst, verdicts[sent.cause]);
	}
	return burst->sent == burst->leaving;
}

void burst_settle(struct burst *burst)
{
	const uint8_t *verdict = burst->drop_verdicts;

	while (burst->sent < burst->leaving)
		drop_next(burst, LINK_QUEUE_FULL);
	/* The bits of dropped count only the frames that were to leave. */
	for (struct macsec_frame *frame = burst->frames; burst->dropped; frame++) {
		if (!frame_leaves(frame))
			continue;
		if (burst->dropped & 1)
			frame->verdict = *verdict;
		burst->dropped >>= 1;
		verdict++;
	}
}

void burst_finish(struct burst *burst)
{
	struct path *path = burst->path;

	if (unlikely(burst->sent < burst->leaving || burst->dropped))
		burst_settle(burst);
	secy_count(burst->policy->secy, burst->frames, burst->count, &path->counters,
		   &path->link->evidence);
}
