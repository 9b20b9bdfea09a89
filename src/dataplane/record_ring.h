/*
 * Records of any length, from one thread at a time to one other. Neither waits for the other. A
 * record is a header, whose size both know, and a frame.
 */
#ifndef MACSECD_DATAPLANE_RECORD_RING_H
#define MACSECD_DATAPLANE_RECORD_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct record_ring {
	uint8_t *bytes; /**< Release it with free(). */
	uint32_t size;
	uint32_t header_bytes;
	_Atomic uint64_t written; /**< In bytes, ever; like the next. */
	_Atomic uint64_t taken;
};

/** @p size is a power of two. @return false if memory is short. */
bool record_ring_init(struct record_ring *ring, uint32_t size, uint32_t header_bytes);

/** @return false if there is no room. */
bool record_ring_put(struct record_ring *ring, const void *header, const uint8_t *frame,
		     uint32_t length);

static inline bool record_ring_is_empty(const struct record_ring *ring)
{
	return ring->written == ring->taken;
}

/** Copies the oldest record's header, of a ring that is not empty. @return Its frame's length. */
uint32_t record_ring_peek(const struct record_ring *ring, void *header);

/** Removes that record, and copies its frame unless @p frame is NULL. */
void record_ring_take(struct record_ring *ring, uint8_t *frame);

#endif
