/* Does in software what a sender's kernel left for a NIC to do, on plain buffers. */
#ifndef MACSECD_DATAPLANE_PORT_GSO_H
#define MACSECD_DATAPLANE_PORT_GSO_H

#include <linux/virtio_net.h>

#include "src/dataplane/port/inet.h"

/** A super-frame (GSO or GRO) that is being cut into the frames that a wire would carry. */
struct gso_segmenter {
	const uint8_t *frame;
	uint32_t length;
	struct inet_headers headers;
	uint32_t segment_bytes; /**< Of payload. */
	uint32_t next;          /**< The offset of the first byte that has not been cut. */
};

/** Fills in the checksum that @p hints asks for. @return false if that lies outside the frame. */
bool gso_finish_checksum(uint8_t *frame, uint32_t length, const struct virtio_net_hdr *hints);

/** For ports without hints: whether the checksum is what a kernel leaves for the NIC to finish. */
bool gso_looks_unfinished(const uint8_t *frame, uint32_t length);

/**
 * Starts on @p frame, which must outlast the last gso_next_segment().
 * @return false unless it is plain TCP or UDP whose segments fit in @p room bytes.
 */
bool gso_begin_segments(struct gso_segmenter *segmenter, const uint8_t *frame, uint32_t length,
			const struct virtio_net_hdr *hints, uint32_t room);

static inline bool gso_has_segments(const struct gso_segmenter *segmenter)
{
	return segmenter->next < segmenter->length;
}

/** Writes the next frame to @p segment. @return Its length. */
uint32_t gso_next_segment(struct gso_segmenter *segmenter, uint8_t *segment);

#endif
