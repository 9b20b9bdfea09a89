#include "src/dataplane/burst.h"

#include <rte_cycles.h>
#include <rte_prefetch.h>

#include "src/secy/sectag.h"

/* Ample for LLDP, LACP and PTP, and of little use for smuggling data or flooding a LAN. */
enum {
	BYPASS_FRAMES_PER_SECOND = 1000,
	BYPASS_BURST_FRAMES = 250
};

void burst_describe(struct burst *burst)
{
	const struct attachment_config *entry = &burst->path->entry;
	const unsigned int count = burst->count;

	for (unsigned int i = 0; i < count; i++) {
		struct macsec_frame *frame = &burst->frames[i];
		const struct rte_mbuf *mbuf = burst->mbufs[i];

		frame->data = rte_pktmbuf_mtod(mbuf, uint8_t *);
		frame->length = mbuf->data_len;
		frame->verdict = MACSEC_PENDING;
		rte_prefetch0(frame->data);
	}
	memset(burst->priorities, 0, sizeof(burst->priorities));
	for (unsigned int i = 0; entry->vlan_count > 0 && i < count; i++)
		burst->priorities[i] = outer_header_strip(&burst->frames[i], entry);
}

void burst_mark(struct burst *burst, const uint16_t *ethertypes, size_t count, uint8_t verdict)
{
	for (unsigned int i = 0; count > 0 && i < burst->count; i++) {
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

static bool within_bypass_rate(struct path *path)
{
	uint64_t interval = rte_get_tsc_hz() / BYPASS_FRAMES_PER_SECOND;
	uint64_t now = rte_rdtsc();

	if (path->bypass_due >= now + BYPASS_BURST_FRAMES * interval)
		return false;
	path->bypass_due = RTE_MAX(path->bypass_due, now) + interval;
	return true;
}

void burst_limit_bypass(struct burst *burst)
{
	for (unsigned int i = 0; burst->policy->bypass_count > 0 && i < burst->count; i++)
		if (burst->frames[i].verdict == LINK_BYPASSED && !within_bypass_rate(burst->path))
			burst->frames[i].verdict = LINK_BYPASS_LIMITED;
}

/* Only the priority of a tag crosses the gateway: its VLAN id was never under the ICV. */
void burst_tag(struct burst *burst)
{
	const struct attachment_config *exit = &burst->path->exit;

	for (unsigned int i = 0; exit->vlan_count > 0 && i < burst->count; i++) {
		if (!frame_leaves(&burst->frames[i]))
			continue;
		frame_pad(&burst->frames[i], ETHERNET_HEADER_BYTES);
		outer_header_insert(&burst->frames[i], exit, burst->priorities[i]);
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
}

/* Drops the next of the frames that leave. */
static void drop_next(struct burst *burst)
{
	burst->dropped |= UINT32_C(1) << burst->sent;
	rte_pktmbuf_free(burst->mbufs[burst->sent++]);
}

void burst_send(struct burst *burst)
{
	while (burst->sent < burst->leaving) {
		struct port_sent sent = egress_send(burst->path->egress, &burst->mbufs[burst->sent],
						    burst->leaving - burst->sent);

		burst->sent += sent.count;
		if (!sent.refused)
			break;
		drop_next(burst);
	}
}

void burst_finish(struct burst *burst)
{
	struct path *path = burst->path;

	while (burst->sent < burst->leaving)
		drop_next(burst);
	/* The bits of dropped count only the frames that were to leave. */
	for (struct macsec_frame *frame = burst->frames; burst->dropped; frame++) {
		if (!frame_leaves(frame))
			continue;
		if (burst->dropped & 1)
			frame->verdict = LINK_QUEUE_FULL;
		burst->dropped >>= 1;
	}
	secy_count(burst->policy->secy, burst->frames, burst->count, &path->counters,
		   &path->link->evidence);
}
