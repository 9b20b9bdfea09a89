#include "tests/unit/dataplane/queue.h"

#include "src/common/bytes.h"
#include "src/dataplane/port/memory.h"
#include "tests/unit/unit.h"

static const char marker[] = "number:";

static unsigned int receive(void *context, struct rte_mbuf **mbufs)
{
	struct queue *queue = context;
	unsigned int count = 0;

	for (; count < MACSEC_BURST_MAX && queue->entered < queue->offered; count++) {
		const struct queued_frame *frame = &queue->entering[queue->entered++];

		mbufs[count] = rte_pktmbuf_alloc(queue->port->pool);
		assert_non_null(mbufs[count]);
		memcpy(rte_pktmbuf_append(mbufs[count], frame->length), frame->data, frame->length);
	}
	return count;
}

static unsigned int transmit(void *context, struct rte_mbuf **mbufs, unsigned int count)
{
	struct queue *queue = context;

	queue->offers_refused += queue->full;
	if (queue->full)
		return 0;
	assert_true(queue->left + count <= QUEUE_FRAMES);
	for (unsigned int i = 0; i < count; i++) {
		struct queued_frame *frame = &queue->leaving[queue->left++];

		frame->length = mbufs[i]->data_len;
		assert_true(frame->length <= QUEUE_FRAME_BYTES);
		memcpy(frame->data, rte_pktmbuf_mtod(mbufs[i], void *), frame->length);
	}
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

struct queue *queue_connect(struct port *port)
{
	struct queue *queue = calloc(1, sizeof(*queue));

	assert_non_null(queue);
	queue->port = port;
	port_memory_connect(port, (struct memory_end){receive, transmit, queue});
	return queue;
}

void queue_offer(struct queue *queue, unsigned int vlan, uint32_t number)
{
	assert_true(queue->offered < QUEUE_FRAMES);

	struct queued_frame *frame = &queue->entering[queue->offered++];
	const uint8_t tag[] = {0x81, 0x00, vlan >> 8, vlan}, ethertype[] = {0x88, 0xb5};
	uint8_t *next = frame->data + ADDRESSES_BYTES;

	*frame = (struct queued_frame){100, {2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1}};
	next = mempcpy(next, tag, vlan ? sizeof(tag) : 0);
	next = mempcpy(next, ethertype, sizeof(ethertype));
	memcpy(mempcpy(next, marker, sizeof(marker)), &number, sizeof(number));
}

void queue_forward(struct queue *from, struct queue *to)
{
	assert_true(to->offered + from->left <= QUEUE_FRAMES);
	memcpy(&to->entering[to->offered], from->leaving, from->left * sizeof(from->leaving[0]));
	to->offered += from->left;
	from->left = 0;
}

unsigned int frame_vlan(const struct queued_frame *frame)
{
	const uint8_t *tag = frame->data + ADDRESSES_BYTES;

	return load_be16(tag) == 0x8100 ? load_be16(tag + 2) & 0xfff : 0;
}

uint32_t frame_number(const struct queued_frame *frame)
{
	const uint8_t *found = memmem(frame->data, frame->length, marker, sizeof(marker));
	uint32_t number = 0;

	if (found)
		memcpy(&number, found + sizeof(marker), sizeof(number));
	else
		fail_msg("a frame holds no number");
	return number;
}

void poll_until_still(struct dataplane *dataplane)
{
	struct macsec_scratch *scratch = macsec_scratch_create();
	const struct wiring *wiring = dataplane->wiring;

	for (bool moved = true; moved;) {
		moved = offload_collect(dataplane->crypto_devices, 0);
		for (size_t i = 0; i < wiring->port_count; i++) {
			struct port_handle *port = wiring->ports[i].port;

			moved |= ingress_poll(&port->ingress, 0, scratch) == INGRESS_WORKED;
			egress_send(&port->egress, NULL, 0);
		}
	}
	macsec_scratch_destroy(scratch);
}
