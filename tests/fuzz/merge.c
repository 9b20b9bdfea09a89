/* Frames for a port with gro. Whatever is merged must come apart into the very same frames. */
#include <stdlib.h>
#include <string.h>

#include "src/common/bytes.h"
#include "src/dataplane/port/gro.h"
#include "src/dataplane/port/gso.h"

enum {
	MOST_FRAMES = 8,
	ROOM = 256,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void store_checksum(uint8_t *field, const uint8_t *from, uint32_t length,
			   uint32_t first_term)
{
	store_be16(field, first_term);
	store_be16(field, ~inet_sum(from, length));
}

/* A fuzzer would seldom find valid checksums by itself. */
static void mend_checksums(uint8_t *frame, uint32_t length)
{
	struct inet_headers headers;

	if (!inet_find_headers(frame, length, &headers) || !headers.tcp)
		return;
	if (!headers.ipv6)
		store_checksum(frame + headers.network + IPV4_CHECKSUM, frame + headers.network,
			       IPV4_BYTES, 0);
	store_checksum(frame + headers.transport + TCP_CHECKSUM, frame + headers.transport,
		       length - headers.transport, inet_pseudo_header_sum(frame, length, &headers));
}

static void check_run(const struct iovec *frames, unsigned int run, const struct gro_head *head,
		      const struct iovec *parts)
{
	uint8_t packet[MOST_FRAMES * ROOM], segment[ROOM];
	uint8_t *end = mempcpy(packet, head->headers, parts[0].iov_len - sizeof(head->hints));
	struct gso_segmenter segmenter;

	for (unsigned int i = 1; i <= run; i++)
		end = mempcpy(end, parts[i].iov_base, parts[i].iov_len);
	if (run == 1) {
		if ((size_t)(end - packet) != frames->iov_len || head->hints.flags != 0)
			abort();
		return;
	}
	if (!gso_begin_segments(&segmenter, packet, end - packet, &head->hints, ROOM))
		abort();
	for (unsigned int i = 0; i < run; i++)
		if (!gso_has_segments(&segmenter) ||
		    gso_next_segment(&segmenter, segment) != frames[i].iov_len ||
		    memcmp(segment, frames[i].iov_base, frames[i].iov_len) != 0)
			abort();
	if (gso_has_segments(&segmenter))
		abort();
}

/* Each frame is a byte that says whether to mend it, a byte of length, and that many more. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct iovec frames[MOST_FRAMES] = {0}, parts[MOST_FRAMES + 1] = {0};
	struct gro_head head;
	unsigned int count = 0;

	for (; count < MOST_FRAMES && size > 2 && data[1] > 0 && data[1] <= size - 2; count++) {
		frames[count] = (struct iovec){memcpy(malloc(data[1]), data + 2, data[1]), data[1]};
		if (data[0])
			mend_checksums(frames[count].iov_base, data[1]);
		size -= 2 + data[1];
		data += 2 + data[1];
	}
	for (unsigned int i = 0, run; i < count; i += run) {
		run = gro_merge(frames + i, count - i, &head, parts);
		if (run == 0 || run > count - i)
			abort();
		check_run(frames + i, run, &head, parts);
	}
	while (count > 0)
		free(frames[--count].iov_base);
	return 0;
}
