/* The steps that both directions share, from mbufs to frames and back. */
#ifndef MACSECD_DATAPLANE_BURST_H
#define MACSECD_DATAPLANE_BURST_H

#include "src/common/clock.h"
#include "src/dataplane/path.h"

/** Describes the mbufs as pending frames, without the tags that chose their path. */
void burst_describe(struct burst *burst);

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

/** Gives @p verdict to each pending frame. */
void burst_drop_pending(struct burst *burst, uint8_t verdict);

/** Drops the frames marked LINK_BYPASSED that are over the path's rate. */
void burst_limit_bypass(struct burst *burst);

/** Gives the frames that leave the exit's tags. */
void burst_tag(struct burst *burst);

/** Pads the frames that leave, and frees the others. */
void burst_ready(struct burst *burst);

/** Sends what the port takes, and drops what it refuses. The caller holds the egress's lock. */
void burst_send(struct burst *burst);

/** Drops whatever was not sent, and counts every frame. */
void burst_finish(struct burst *burst);

static inline bool frame_leaves(const struct macsec_frame *frame)
{
	return macsec_verdict_passes(frame->verdict) || frame->verdict == LINK_BYPASSED;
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
