/* Workers filter frames and copy them into rings. They never wait for room, but count a miss. */
#include "src/dataplane/capture.h"

#include <pcap/pcap.h>

#include "src/dataplane/internal.h"

enum {
	/* For the 10 ms between two visits of the reader, at 3 Gb/s. */
	RING_BYTES = 4 << 20,
	MKPDU_RING_BYTES = 256 << 10,
};

struct capture {
	struct retired retired;
	struct record_ring rings[CAPTURE_POINTS];
	_Atomic uint64_t missed;
	struct bpf_insn filter[];
};

static bool release(struct retired *retired)
{
	struct capture *capture = (struct capture *)retired;

	for (size_t i = 0; i < CAPTURE_POINTS; i++)
		free(capture->rings[i].bytes);
	free(capture);
	return true;
}

static void attach(struct link_handle *link, bool secure, struct capture *capture)
{
	(secure ? &link->inbound : &link->outbound)->entry_capture = capture;
	(secure ? &link->outbound : &link->inbound)->exit_capture = capture;
}

struct capture *dataplane_capture_start(struct link_handle *link, bool secure,
					const struct bpf_program *filter)
{
	const size_t filter_bytes = filter->bf_len * sizeof(struct bpf_insn);
	struct capture *capture = calloc(1, sizeof(*capture) + filter_bytes);

	if (!capture)
		return NULL;
	memcpy(capture->filter, filter->bf_insns, filter_bytes);
	for (size_t i = 0; i < CAPTURE_POINTS; i++) {
		struct record_ring *ring = &capture->rings[i];

		if (!record_ring_init(ring,
				      i == CAPTURE_MKPDUS_SENT ? MKPDU_RING_BYTES : RING_BYTES,
				      sizeof(struct capture_record))) {
			release(&capture->retired);
			return NULL;
		}
		/* So that it is not a worker who waits for the kernel to find the pages. */
		explicit_bzero(ring->bytes, ring->size);
	}
	attach(link, secure, capture);
	return capture;
}

void dataplane_capture_stop(struct link_handle *link, bool secure)
{
	attach(link, secure, NULL);
}

void dataplane_capture_retire(struct dataplane *dataplane, struct capture *capture)
{
	capture->retired.try_free = release;
	dataplane_retire(dataplane, &capture->retired);
}

static struct capture_record record_of_now(const struct capture *capture)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (struct capture_record){now.tv_sec * UINT64_C(1000000000) + now.tv_nsec,
				       .missed = capture->missed};
}

/* On a udp port it is the frame inside the datagram that counts. @return Whether it was missed. */
static bool copy_frame(struct capture *capture, enum capture_point point, const struct path *path,
		       const struct capture_record *record, struct macsec_frame frame)
{
	if ((point == CAPTURE_ENTRY ? &path->entry : &path->exit)->tunnel) {
		frame.data += sizeof(struct envelope);
		frame.length -= sizeof(struct envelope);
	}
	return bpf_filter(capture->filter, frame.data, frame.length, frame.length) &&
	       (frame.length > CAPTURE_MAX_FRAME_BYTES ||
		!record_ring_put(&capture->rings[point], record, frame.data, frame.length));
}

void capture_mbufs(struct capture *capture, enum capture_point point, const struct burst *burst,
		   unsigned int count)
{
	const struct capture_record record = record_of_now(capture);
	unsigned int missed = 0;

	for (unsigned int i = 0; i < count; i++) {
		const struct rte_mbuf *mbuf = burst->mbufs[i];
		const struct macsec_frame frame = {rte_pktmbuf_mtod(mbuf, uint8_t *),
						   .length = mbuf->data_len};

		missed += copy_frame(capture, point, burst->path, &record, frame);
	}
	if (missed > 0)
		capture->missed += missed;
}

void capture_mkpdu(const struct path *outbound, const struct macsec_frame *frame)
{
	struct capture *capture = outbound->exit_capture;

	if (!capture)
		return;

	const struct capture_record record = record_of_now(capture);

	capture->missed += copy_frame(capture, CAPTURE_MKPDUS_SENT, outbound, &record, *frame);
}

bool dataplane_capture_take(struct capture *capture, struct capture_record *record,
			    uint8_t frame[CAPTURE_MAX_FRAME_BYTES])
{
	struct record_ring *oldest = NULL;

	for (struct record_ring *ring = capture->rings; ring < capture->rings + CAPTURE_POINTS;
	     ring++) {
		struct capture_record first;

		if (record_ring_is_empty(ring))
			continue;

		const uint32_t length = record_ring_peek(ring, &first);

		if (!oldest || first.time_ns < record->time_ns) {
			oldest = ring;
			*record = first;
			record->length = length;
		}
	}
	if (oldest)
		record_ring_take(oldest, frame);
	return oldest;
}

uint64_t dataplane_capture_missed(const struct capture *capture)
{
	return capture->missed;
}
