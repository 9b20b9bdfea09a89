/*
 * A queue of frames for one thread at a time. It holds copies, not mbufs, so that a link with a
 * backlog takes nothing from the pool that it shares with the port's other links.
 */
#ifndef MACSECD_DATAPLANE_FRAME_QUEUE_H
#define MACSECD_DATAPLANE_FRAME_QUEUE_H

#include "src/dataplane/classify.h"

enum {
	FRAME_QUEUE_BYTES = 4 << 20
};

struct waiting_frame {
	uint64_t since; /**< The shaper's wire_bytes when it came. */
	uint32_t length;
	struct vlan_priorities priorities;
	bool is_probe; /**< And so not among the LAN's frames. */
	uint8_t data[];
};

/** Zeroed, it is empty. Frames lie from head to tail, and may go on from the start of the ring. */
struct frame_queue {
	uint32_t count;
	uint32_t frame_bytes;
	uint32_t head;
	uint32_t tail;
	uint32_t wrap; /**< Where those from head on end, if others lie at the start; or 0. */
	_Alignas(struct waiting_frame) uint8_t ring[FRAME_QUEUE_BYTES];
};

/**
 * Adds a frame whose length is set, for the caller to fill in. It stays within the first @p span
 * bytes of the ring, so that a short queue touches little memory. @return NULL if there is no room.
 */
struct waiting_frame *frame_queue_push(struct frame_queue *queue, uint32_t length, uint64_t span);

void frame_queue_pop(struct frame_queue *queue);

static inline const struct waiting_frame *frame_queue_oldest(const struct frame_queue *queue)
{
	return queue->count > 0 ? (const struct waiting_frame *)(queue->ring + queue->head) : NULL;
}

#endif
