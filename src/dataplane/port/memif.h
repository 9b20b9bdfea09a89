/*
 * memif 2.0, the shared-memory interface of VPP and DPDK, with one ring each way. The client makes
 * the memory and describes it to the server over a socket (memif_session.c); frames then cross in
 * the rings (memif.c).
 */
#ifndef MACSECD_DATAPLANE_PORT_MEMIF_H
#define MACSECD_DATAPLANE_PORT_MEMIF_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "src/common/fault.h"

enum {
	MEMIF_MAX_REGIONS = 16,
	MEMIF_DESCRIPTOR_NEXT = 1, /**< The frame goes on in the next descriptor. */
	MEMIF_RING_POLLED = 1,     /**< The reader wants no interrupts. */
};

struct memif_descriptor {
	uint16_t flags;
	uint16_t region;
	uint32_t length;
	uint32_t offset;
	uint32_t metadata;
};

/** The client moves head past the frames it sent or the buffers it offers. The server follows. */
struct memif_shared_ring {
	uint32_t cookie;
	_Atomic uint16_t flags;
	_Atomic uint16_t head;
	_Alignas(64) _Atomic uint16_t tail;
	_Alignas(64) volatile struct memif_descriptor descriptors[];
};

struct memif_ring {
	struct memif_shared_ring *shared;
	uint16_t size;
	uint16_t cursor; /**< The next slot that this end reads or writes. */
	int interrupt_fd;
	uint32_t buffers_offset; /**< Only at the client: where slot 0's buffer is, in region 0. */
};

struct memif_session {
	int socket;
	int wake_fd; /**< Any wait ends when this is readable. */
	uint32_t buffer_bytes;
	struct memif_ring to_server;
	struct memif_ring to_client;
	size_t region_count;
	struct memif_region {
		uint8_t *bytes;
		size_t size;
	} regions[MEMIF_MAX_REGIONS];
};

/** Takes over @p socket. A client will make buffers of @p buffer_bytes. */
struct memif_session memif_session_of(int socket, int wake_fd, uint32_t buffer_bytes);

/** The two handshakes. If the peer just went away, they fail with an empty @p fault. */
bool memif_session_serve(struct memif_session *session, struct fault *fault);
bool memif_session_join(struct memif_session *session, struct fault *fault);

/** Returns when the peer leaves, or wake_fd is readable. */
void memif_session_wait(struct memif_session *session);

/** Hangs up, and frees everything. */
void memif_session_end(struct memif_session *session);

#endif
