/* The steps that both directions share, from mbufs to frames and back. */
#ifndef MACSECD_DATAPLANE_BURST_H
#define MACSECD_DATAPLANE_BURST_H

#include "src/common/clock.h"
#include "src/dataplane/path.h"

/**
 * Describes the mbufs as pending frames, without the tags that chose their path. The
 * SecY will write @p headroom bytes in front of each.
 */
void burst_describe(struct burst *burst, unsigned int headroom);

/** Readies frames[count] as a pending frame in @p mbuf, whatever that held. NULL if it is NULL. */
static inline struct macsec_frame *burst_extend(struct burst *burst, struct rte_mbuf *mbuf)
{
	if (!mbuf)
		return NULL;
	burst->mbufs[burst->count] = mbuf;
	burst->frames[burst->count] =
		(struct macsec_frame){.data = (uint8_t *)mbuf->buf_addr + RTE_PKTMBUF_HEADROOM};
	burst->priorities[burst->count] = (struct vlan_priorities){0};
	return &burst->frames[burst->count];
}

/** Gives @p verdict to each pending frame that has one of these EtherTypes. */
void burst_mark(struct burst *burst, const uint16_t *ethertypes, size_t count, uint8_t verdict);

/** Gives @p verdict to each frame that might yet leave. The SecY then takes no notice of it. */
void burst_drop_all(struct burst *burst, uint8_t verdict);

/** Whether the time has come that dataplane_close_at() named. */
static inline bool path_is_closed(const struct path *path)
{
	uint64_t closes_ms = path->closes_ms;

	return unlikely(closes_ms != UINT64_MAX) && clock_ms() >= closes_ms;
}

/** Whether it leaves by a udp port, and nobody has called yet. */
static inline bool path_lacks_remote(const struct path *path)
{
	return unlikely(path->exit.tunnel) && !remote_is_known(&path->link->remote);
}

/** Gives @p verdict to each pending frame. */
void burst_drop_pending(struct burst *burst, uint8_t verdict);

/** Drops the frames marked LINK_BYPASSED that are over their protocol's rate. */
void burst_limit_bypass(struct burst *burst);

void burst_insert_headers(struct burst *burst);

/** Gives the frames that leave the exit's outer header, if it has one. */
static inline void burst_tag(struct burst *burst)
{
	if (has_outer_header(&burst->path->exit))
		burst_insert_headers(burst);
}

/** Drops the tagged frames for the clear port that the LAN could take for another link's. */
void burst_keep_to_own_vlan(struct burst *burst);

/** Pads the frames that leave, and frees the others. */
void burst_ready(struct burst *burst);

/**
 * Sends what the port takes, and drops what it refuses. The caller holds the egress's lock.
 * @return Whether no frame is left.
 */
bool burst_send(struct burst *burst);

/** Drops whatever was not sent, which leaves every frame with its final verdict. */
void burst_settle(struct burst *burst);

/** Does that, and counts every frame. */
void burst_finish(struct burst *burst);

static inline bool verdict_leaves(unsigned int verdict)
{
	return macsec_verdict_passes(verdict) || verdict == LINK_BYPASSED;
}

/** A frame of the gateways' own neither leaves nor is lost. */
static inline bool verdict_is_loss(unsigned int verdict)
{
	return !verdict_leaves(verdict) && verdict != LINK_MKPDU && verdict != LINK_KEEPALIVE &&
	       verdict != LINK_PROBE && verdict != LINK_PROBE_DROPPED;
}

static inline bool frame_leaves(const struct macsec_frame *frame)
{
	return verdict_leaves(frame->verdict);
}

/** The place of @p ethertype among the policy's bypassed protocols, or their count. */
static inline size_t bypass_index(const struct link_policy *policy, unsigned int ethertype)
{
	size_t i = 0;

	while (i < policy->bypass_count && policy->bypass[i] != ethertype)
		i++;
	return i;
}

static inline bool policy_bypasses(const struct link_policy *policy, const uint8_t *frame)
{
	return bypass_index(policy, load_be16(frame + ADDRESSES_BYTES)) < policy->bypass_count;
}

/** Pads a frame with zeros to @p length, if it is shorter. */
static inline void frame_pad(struct macsec_frame *frame, uint32_t length)
{
	if (frame->length < length) {
		memset(frame->data + frame->length, 0, length - frame->length);
		frame->length = length;
	}
}

#endif
