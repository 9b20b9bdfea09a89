/* A virtio header and a frame, as an iface port gets them from the kernel. */
#include <stdlib.h>
#include <string.h>

#include "src/dataplane/port/gso.h"

enum {
	ROOM = 256
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The segments are finished, and their payloads in order are the frame's. */
static void check_segments(struct gso_segmenter *segmenter)
{
	uint32_t headers = segmenter->headers.payload;
	uint32_t at = headers;
	uint8_t segment[ROOM];

	while (gso_has_segments(segmenter)) {
		uint32_t length = gso_next_segment(segmenter, segment);

		if (length <= headers || gso_looks_unfinished(segment, length) ||
		    memcmp(segment + headers, segmenter->frame + at, length - headers) != 0)
			abort();
		at += length - headers;
	}
	if (at != segmenter->length)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gso_segmenter segmenter;
	struct virtio_net_hdr hints;
	uint32_t length = size - sizeof(hints);
	uint8_t *frame = size > sizeof(hints) ? malloc(length) : NULL;

	if (!frame)
		return 0;
	memcpy(&hints, data, sizeof(hints));
	memcpy(frame, data + sizeof(hints), length);
	gso_looks_unfinished(frame, length);
	if (gso_begin_segments(&segmenter, frame, length, &hints, ROOM))
		check_segments(&segmenter);
	gso_finish_checksum(frame, length, &hints);
	free(frame);
	return 0;
}
