/* A link as the workers see it: two paths, and the bursts that travel them. */
#ifndef MACSECD_DATAPLANE_PATH_H
#define MACSECD_DATAPLANE_PATH_H

#include "src/common/clock.h"
#include "src/dataplane/classify.h"
#include "src/dataplane/dataplane.h"
#include "src/dataplane/egress.h"
#include "src/secy/passes.h"
#include "src/secy/resync.h"

/** One direction of a link. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a cache line for each writer
struct path {
	struct link_handle *link;
	struct attachment_config entry;
	struct attachment_config exit;
	struct egress *egress;
	const struct vlan_map *clear_links; /**< Inbound, if links share the clear port; or NULL. */
	_Atomic uint64_t closes_ms;         /**< See dataplane_close_at(). */

	/* Bursts commit one at a time, so these have a single writer however many workers run. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct macsec_counters counters;
	uint64_t bypass_due; /**< The TSC at which the bypassed frames are within the rate. */

	_Alignas(RTE_CACHE_LINE_SIZE) uint64_t leaseless_since; /**< A TSC or 0; the puller's. */
};

/** A link's use of a crypto device. Any worker adds to the counts. */
struct offload_link {
	struct offload_device *device; /**< NULL without offload. */
	uint32_t min_bytes;
	_Atomic uint64_t device_frames;
	_Atomic uint64_t queue_full_frames;
};

struct link_handle {
	_Atomic(const struct link_policy *) policy;
	uint32_t mtu;
	int mkpdu_fd;            /**< Wakes control. */
	struct rte_ring *mkpdus; /**< For control, or NULL without key agreement. */
	struct resync_sample *sample;
	struct offload_link offload;
	struct path outbound;
	struct path inbound;
	struct evidence evidence;
};

/** Frames that entered together and take the same path. */
struct burst {
	struct path *path;
	const struct link_policy *policy;
	unsigned int count;
	unsigned int worker;   /**< The one that transforms it. */
	atomic_uint on_device; /**< Frames that a crypto device has yet to give back. */
	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	struct macsec_frame frames[MACSEC_BURST_MAX];
	struct vlan_priorities priorities[MACSEC_BURST_MAX];

	/* From burst_ready() on, mbufs holds only the frames that leave. */
	unsigned int leaving;
	unsigned int sent; /**< Or dropped instead, */
	uint32_t dropped;  /**< which a bit for each of those tells. */
};

/** What differs between the directions. Bursts are admitted and settled one by one, in order. */
struct direction {
	/** Whether admit() could take @p count frames now and drop none for want of a lease. */
	bool (*can_admit)(const struct link_policy *policy, unsigned int count);
	void (*admit)(struct burst *burst);
	void (*transform)(struct burst *burst, struct macsec_scratch *scratch);
	void (*settle)(struct burst *burst);
};

extern const struct direction outbound_direction;
extern const struct direction inbound_direction;

/** Describes the mbufs as frames, without the tags that chose their path. */
void burst_describe(struct burst *burst);

/** Gives @p verdict to each pending frame that has one of these EtherTypes. */
void burst_mark(struct burst *burst, const uint16_t *ethertypes, size_t count, uint8_t verdict);

/** Gives @p verdict to each pending frame, if the time to close the path has come. */
static inline void burst_drop_if_closed(struct burst *burst, uint8_t verdict)
{
	uint64_t closes_ms = burst->path->closes_ms;

	if (likely(closes_ms == UINT64_MAX) || clock_ms() < closes_ms)
		return;
	for (unsigned int i = 0; i < burst->count; i++) {
		if (burst->frames[i].verdict == MACSEC_PENDING) {
			burst->frames[i].verdict = verdict;
			burst->frames[i].text_bytes = 0; /* Evidence, for a late frame. */
		}
	}
}

/** Drops the frames marked LINK_BYPASSED that are over the path's rate. */
void burst_limit_bypass(struct burst *burst);

/** Pads and tags the frames that leave, and frees the others. */
void burst_ready(struct burst *burst);

/** Sends what the port takes, and drops what it refuses. @return false if some must wait. */
bool burst_send(struct burst *burst);

/** Drops whatever was not sent, and counts every frame. */
void burst_finish(struct burst *burst);

/** Pads a frame with zeros to @p length, if it is shorter. */
static inline void frame_pad(struct macsec_frame *frame, uint32_t length)
{
	if (frame->length < length) {
		memset(frame->data + frame->length, 0, length - frame->length);
		frame->length = length;
	}
}

#endif
