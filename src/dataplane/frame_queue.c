#include "src/dataplane/frame_queue.h"

#include <sys/param.h>

static uint32_t bytes_in_ring(uint32_t length)
{
	return roundup(sizeof(struct waiting_frame) + length, _Alignof(struct waiting_frame));
}

struct waiting_frame *frame_queue_push(struct frame_queue *queue, uint32_t length, uint64_t span)
{
	const uint32_t bytes = bytes_in_ring(length);

	if (queue->tail + bytes > (queue->wrap ? queue->head : MIN(span, FRAME_QUEUE_BYTES))) {
		if (queue->wrap || bytes > queue->head)
			return NULL;
		queue->wrap = queue->tail;
		queue->tail = 0;
	}

	struct waiting_frame *frame = (struct waiting_frame *)(queue->ring + queue->tail);

	frame->length = length;
	queue->tail += bytes;
	queue->count++;
	queue->frame_bytes += length;
	return frame;
}

void frame_queue_pop(struct frame_queue *queue)
{
	const uint32_t length = ((const struct waiting_frame *)(queue->ring + queue->head))->length;

	queue->head += bytes_in_ring(length);
	queue->frame_bytes -= length;
	if (queue->head == queue->wrap)
		queue->head = queue->wrap = 0;
	/* A queue that keeps emptying so stays in the cache. */
	if (--queue->count == 0)
		queue->head = queue->tail = 0;
}
