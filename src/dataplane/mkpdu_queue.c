#include "src/dataplane/mkpdu_queue.h"

#include <stdlib.h>
#include <string.h>

#include <rte_ring.h>

struct element {
	uint32_t length;
	uint8_t frame[RTE_ALIGN_CEIL(MKPDU_QUEUE_FRAME_BYTES, sizeof(uint32_t))];
};

/*
 * A queue grows by starting a ring of twice the size or more. The rings before it stay, since they
 * may hold MKPDUs, or be about to get one. Together they are smaller than the newest.
 */
struct mkpdu_ring {
	_Atomic(struct mkpdu_ring *) newer;
	struct rte_ring ring; /* Last: its elements follow it. */
};

unsigned int mkpdu_queue_capacity(const struct mkpdu_queue *queue)
{
	const struct mkpdu_ring *newest = queue->newest;

	return newest ? rte_ring_get_capacity(&newest->ring) : 0;
}

bool mkpdu_queue_reserve(struct mkpdu_queue *queue, unsigned int count)
{
	if (count <= mkpdu_queue_capacity(queue))
		return true;

	unsigned int size = rte_align32pow2(count + 1);
	size_t bytes = offsetof(struct mkpdu_ring, ring) +
		       rte_ring_get_memsize_elem(sizeof(struct element), size);
	struct mkpdu_ring *larger = aligned_alloc(RTE_CACHE_LINE_SIZE, bytes);

	if (!larger ||
	    rte_ring_init(&larger->ring, "mkpdu", size, RING_F_SP_ENQ | RING_F_SC_DEQ) != 0) {
		free(larger);
		return false;
	}
	larger->newer = NULL;
	*(queue->newest ? &queue->newest->newer : &queue->oldest) = larger;
	queue->newest = larger;
	return true;
}

void mkpdu_queue_clear(struct mkpdu_queue *queue)
{
	for (struct mkpdu_ring *ring = queue->oldest, *newer; ring; ring = newer) {
		newer = ring->newer;
		free(ring);
	}
}

bool mkpdu_queue_put(struct mkpdu_queue *queue, const uint8_t *frame, size_t length)
{
	struct mkpdu_ring *newest = queue->newest;
	/* Zeroed, or its tail would carry old stack, and keys, to the heap. */
	struct element element = {0};

	if (!newest || length > MKPDU_QUEUE_FRAME_BYTES)
		return false;
	element.length = length;
	memcpy(element.frame, frame, length);
	if (rte_ring_sp_enqueue_elem(&newest->ring, &element, sizeof(element)) != 0)
		return false;
	queue->count++;
	return true;
}

size_t mkpdu_queue_take(struct mkpdu_queue *queue, uint8_t *frame)
{
	if (mkpdu_queue_is_empty(queue))
		return 0;

	struct element element = {0};

	for (struct mkpdu_ring *ring = queue->oldest; ring; ring = ring->newer) {
		if (rte_ring_sc_dequeue_elem(&ring->ring, &element, sizeof(element)) == 0) {
			queue->count--;
			memcpy(frame, element.frame, element.length);
			return element.length;
		}
	}
	return 0;
}
