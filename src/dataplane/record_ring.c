#include "src/dataplane/record_ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool record_ring_init(struct record_ring *ring, uint32_t size, uint32_t header_bytes)
{
	*ring = (struct record_ring){malloc(size), size, .header_bytes = header_bytes};
	return ring->bytes;
}

/* Both return the position after the bytes, which may go on at the start of the ring. */

static uint64_t copy_in(struct record_ring *ring, uint64_t at, const void *from, size_t bytes)
{
	const size_t offset = at & (ring->size - 1), first = MIN(bytes, ring->size - offset);

	memcpy(ring->bytes + offset, from, first);
	memcpy(ring->bytes, (const uint8_t *)from + first, bytes - first);
	return at + bytes;
}

static uint64_t copy_out(const struct record_ring *ring, uint64_t at, void *to, size_t bytes)
{
	const size_t offset = at & (ring->size - 1), first = MIN(bytes, ring->size - offset);

	memcpy(to, ring->bytes + offset, first);
	memcpy((uint8_t *)to + first, ring->bytes, bytes - first);
	return at + bytes;
}

bool record_ring_put(struct record_ring *ring, const void *header, const uint8_t *frame,
		     uint32_t length)
{
	uint64_t at = ring->written;

	if (at - ring->taken + sizeof(length) + ring->header_bytes + length > ring->size)
		return false;
	at = copy_in(ring, at, &length, sizeof(length));
	at = copy_in(ring, at, header, ring->header_bytes);
	atomic_store_explicit(&ring->written, copy_in(ring, at, frame, length),
			      memory_order_release);
	return true;
}

uint32_t record_ring_peek(const struct record_ring *ring, void *header)
{
	uint32_t length;

	copy_out(ring, copy_out(ring, ring->taken, &length, sizeof(length)), header,
		 ring->header_bytes);
	return length;
}

void record_ring_take(struct record_ring *ring, uint8_t *frame)
{
	uint32_t length;
	const uint64_t at =
		copy_out(ring, ring->taken, &length, sizeof(length)) + ring->header_bytes;

	if (frame)
		copy_out(ring, at, frame, length);
	atomic_store_explicit(&ring->taken, at + length, memory_order_release);
}
