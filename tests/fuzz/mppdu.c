/* A row of verified MPPDUs, each behind three bytes: its sender and delay, and its length. */
#include <stdlib.h>
#include <sys/param.h>

#include "src/privacy/unpack.h"

enum {
	MTU = 200
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct reassembly reassembly;

/* On the heap, so that a read past either end is caught. @return The bytes of its frames. */
static size_t unpack(const uint8_t *components, uint32_t length, struct mppdu_origin origin)
{
	uint8_t *mppdu = calloc(1, ETHERNET_HEADER_BYTES + length);
	const uint64_t counted = reassembly.counters[IN_MPPDUS];
	size_t delivered = 0;

	memcpy(mppdu + ETHERNET_HEADER_BYTES, components, length);

	struct mppdu_reader reader = mppdu_open(mppdu, ETHERNET_HEADER_BYTES + length, origin, MTU);

	for (struct user_frame frame; (frame = mppdu_next_frame(&reader, &reassembly)).data;) {
		if (frame.length < ETHERNET_HEADER_BYTES ||
		    (frame.length > MTU + USER_FRAME_OVERHEAD &&
		     !memmem(components, length, frame.data, frame.length)))
			abort();
		delivered += frame.length;
	}
	if (reassembly.counters[IN_MPPDUS] != counted + 1)
		abort();
	free(mppdu);
	return delivered;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct mppdu_origin origin = {0};
	size_t delivered = 0;

	for (size_t at = 0; at + 3 <= size;) {
		const uint32_t length = MIN(load_be16(data + at + 1), size - at - 3);

		origin.sci = data[at] % 4;
		origin.at_ms += data[at] / 4 * 10;
		origin.pn++;
		reassembly_expire(&reassembly, origin.at_ms);
		delivered += unpack(data + at + 3, length, origin);
		at += 3 + length;
	}
	reassembly_expire(&reassembly, UINT64_MAX);
	if (delivered > size || reassembly.slots_used != 0)
		abort();
	return 0;
}
