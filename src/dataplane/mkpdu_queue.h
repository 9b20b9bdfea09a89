/*
 * A bounded queue of MKPDUs, from one thread at a time to one other. It holds copies, not mbufs, so
 * that a flood cannot starve a port's pool.
 */
#ifndef MACSECD_DATAPLANE_MKPDU_QUEUE_H
#define MACSECD_DATAPLANE_MKPDU_QUEUE_H

#include "src/dataplane/classify.h"
#include "src/dataplane/dataplane.h"

enum {
	MKPDU_QUEUE_FRAME_BYTES = DATAPLANE_MAX_MKPDU_BYTES + OUTER_HEADER_MAX_BYTES
};

/** How an MKPDU waits for key agreement. */
struct received_mkpdu {
	struct udp_route sender;
	uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES];
};

/** Zeroed, it has no room. */
struct mkpdu_queue {
	_Atomic(struct mkpdu_ring *) oldest;
	_Atomic(struct mkpdu_ring *) newest;
	atomic_int count;
};

/** Makes room for @p count, even while it is in use. @return false if memory is short. */
bool mkpdu_queue_reserve(struct mkpdu_queue *queue, unsigned int count);

unsigned int mkpdu_queue_capacity(const struct mkpdu_queue *queue);

void mkpdu_queue_clear(struct mkpdu_queue *queue);

/** @return false if the queue is full or the frame is too long. */
bool mkpdu_queue_put(struct mkpdu_queue *queue, const uint8_t *frame, size_t length);

/** @p frame needs room for the longest that was put. @return Its length, or 0 if there is none. */
size_t mkpdu_queue_take(struct mkpdu_queue *queue, uint8_t *frame);

static inline bool mkpdu_queue_is_empty(const struct mkpdu_queue *queue)
{
	return queue->count <= 0;
}

#endif
