#include "src/dataplane/mkpdu_ring.h"

#include <stdlib.h>
#include <string.h>

#include <rte_ring.h>

struct element {
	uint32_t length;
	uint8_t frame[MKPDU_RING_FRAME_BYTES];
};

struct rte_ring *mkpdu_ring_create(unsigned int least_capacity)
{
	unsigned int size = rte_align32pow2(least_capacity + 1);
	ssize_t bytes = rte_ring_get_memsize_elem(sizeof(struct element), size);
	struct rte_ring *ring = bytes > 0 ? aligned_alloc(RTE_CACHE_LINE_SIZE, bytes) : NULL;

	if (ring && rte_ring_init(ring, "mkpdu", size, RING_F_SP_ENQ | RING_F_SC_DEQ) != 0) {
		free(ring);
		return NULL;
	}
	return ring;
}

bool mkpdu_ring_put(struct rte_ring *ring, const uint8_t *frame, size_t length)
{
	/* Zeroed, or its tail would carry old stack, and keys, to the heap. */
	struct element element = {0};

	if (length > sizeof(element.frame))
		return false;
	element.length = length;
	memcpy(element.frame, frame, length);
	return rte_ring_sp_enqueue_elem(ring, &element, sizeof(element)) == 0;
}

size_t mkpdu_ring_take(struct rte_ring *ring, uint8_t *frame)
{
	struct element element = {0};

	if (rte_ring_sc_dequeue_elem(ring, &element, sizeof(element)) != 0)
		return 0;
	memcpy(frame, element.frame, element.length);
	return element.length;
}
