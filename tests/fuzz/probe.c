/* A row of verified probes, each behind three bytes: its sender and delay, and its length. */
#include <stdlib.h>
#include <sys/param.h>

#include "src/probe/probe.h"

#define OWN_SCI UINT64_C(0x0200000000010001)
#define PEER_SCI UINT64_C(0x0200000000020001)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever comes, what goes out is a well-formed probe from us. */
static void check_sent(void *context, const uint8_t *frame, size_t length, bool bare)
{
	struct cfm_message message;

	(void)context, (void)bare;
	if (!cfm_parse(frame, length, &message) || !is_address_of(frame + SOURCE_AT, OWN_SCI) ||
	    frame[0] & GROUP_ADDRESS_BIT)
		abort();
}

/* On the heap, so that a read past either end is caught. */
static void receive(struct probes *probes, const uint8_t *cfm, size_t length,
		    const struct probe_origin *origin)
{
	uint8_t *frame = malloc(ETHERNET_HEADER_BYTES + length);

	store_be64(frame, OWN_SCI);
	store_be64(frame + SOURCE_AT, (origin->sci & ~UINT64_C(0xffff)) | ETHERTYPE_CFM);
	memcpy(frame + ETHERNET_HEADER_BYTES, cfm, length);
	probes_receive(probes, frame, ETHERNET_HEADER_BYTES + length, origin);
	free(frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct probe_settings settings = {OWN_SCI, 10, 1514, .peer_count = 1,
						.peers = {PEER_SCI}};
	struct probes probes = {.send = check_sent};
	struct probe_origin origin = {.at_us = 1};
	struct cfm_message message;

	cfm_parse(data, size, &message);
	probes_configure(&probes, &settings, false, origin.at_us);
	for (size_t at = 0; at + 3 <= size;) {
		const size_t length = MIN(load_be16(data + at + 1), size - at - 3);

		origin.sci = PEER_SCI + (data[at] % 4 << 16);
		receive(&probes, data + at + 3, length, &origin);

		const struct probe_facts facts = {.heard_us = origin.at_us};

		origin.at_us += data[at] / 4 * 1000;
		if (probes_advance(&probes, &facts, origin.at_us) <= origin.at_us)
			abort();
		at += 3 + length;
	}
	return 0;
}
