/*
 * Merges a run of TCP segments into one packet for the kernel, on plain buffers. The kernel's cost
 * is mostly for each packet, and hardly for its length.
 *
 * The gateway is still a transparent wire: segments are merged only if the kernel, should it have
 * to cut the packet again, would make exactly the same frames.
 */
#ifndef MACSECD_DATAPLANE_PORT_GRO_H
#define MACSECD_DATAPLANE_PORT_GRO_H

#include <linux/virtio_net.h>
#include <stdint.h>
#include <sys/uio.h>

enum {
	GRO_HEADER_BYTES = 128
};

/** What the kernel reads of a packet ahead of the frames' own bytes. */
struct gro_head {
	struct virtio_net_hdr hints;
	uint8_t headers[GRO_HEADER_BYTES];
};

/**
 * Describes frames[0], with as many of the others as can be merged with it, for a socket or tap
 * that takes a virtio header. The frames stay as they are.
 * @return How many it took. The packet is in that many of @p parts, and one more.
 */
unsigned int gro_merge(const struct iovec *frames, unsigned int count, struct gro_head *head,
		       struct iovec *parts);

#endif
