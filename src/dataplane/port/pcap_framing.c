#include "src/dataplane/port/pcap_framing.h"

#include <sys/param.h>

#include <zlib.h>

#include "src/common/ethernet.h"

enum {
	PREAMBLE_BYTE = 0x55,
	NETANALYZER_HEADER_BYTES = 4,
	FCS_BYTES = 4,
	CRC_RESIDUE = 0x2144df1c, /* The CRC-32 of any frame together with its right FCS. */
	MOST_TRAILER_BYTES = 64,
	TRAILER_SEARCH_PACKETS = 16,
};

bool pcap_framing_init(struct pcap_framing *framing, pcap_t *capture)
{
	const unsigned int extension = pcap_datalink_ext(capture);
	const int type = pcap_datalink(capture);

	*framing = (struct pcap_framing){.fcs = PCAP_FCS_ALWAYS};
	switch (type) {
	case DLT_EN10MB:
		/* Few pcap files say. A pcapng file may, but libpcap does not pass that on. */
		if (!LT_FCS_LENGTH_PRESENT(extension))
			framing->fcs = PCAP_FCS_UNKNOWN;
		else if (LT_FCS_LENGTH(extension) == 0)
			framing->fcs = PCAP_FCS_NEVER;
		return true;
	case DLT_ETHERNET_MPACKET:
		framing->has_preamble = true;
		return true;
	case DLT_NETANALYZER:
	case DLT_NETANALYZER_TRANSPARENT:
		framing->header_bytes = NETANALYZER_HEADER_BYTES;
		framing->has_preamble = type == DLT_NETANALYZER_TRANSPARENT;
		return true;
	default:
		return false;
	}
}

/* A PHY may swallow a part of the preamble, so its length is not taken for granted. */
static uint32_t find_start(const struct pcap_framing *framing, const struct pcap_record *record)
{
	uint32_t start = framing->header_bytes;

	if (framing->has_preamble) {
		while (start < record->length && record->frame[start] == PREAMBLE_BYTE)
			start++;
		start++;
	}
	return MIN(start, record->length);
}

/*
 * A tap that adds a trailer may end it with a second FCS, so the earliest counts.
 * @return Where that ends, or 0.
 */
static uint32_t find_fcs(const struct pcap_record *record, uint32_t most_trailer_bytes)
{
	const uint32_t least = ETHERNET_HEADER_BYTES + FCS_BYTES;

	if (record->length < least)
		return 0;

	uint32_t end = record->length - MIN(most_trailer_bytes, record->length - least);
	uLong crc = crc32(0, record->frame, end);

	for (; crc != CRC_RESIDUE && end < record->length; end++)
		crc = crc32(crc, record->frame + end, 1);
	return crc == CRC_RESIDUE ? end : 0;
}

/*
 * Each packet is judged alone, since one file may hold frames with and without an FCS: a NIC keeps
 * it only on those that it receives. Any four bytes look like an FCS once in 2^32 tries, so the
 * 64 further tries for a trailer stop early in a file that has shown none.
 */
bool pcap_framing_strip(struct pcap_framing *framing, struct pcap_record *record)
{
	const uint32_t start = find_start(framing, record);
	const bool may_have_trailer =
		framing->packets++ < TRAILER_SEARCH_PACKETS || framing->has_shown_trailer;

	record->frame += start;
	record->length -= start;
	if (framing->fcs == PCAP_FCS_NEVER)
		return false;

	const uint32_t end = find_fcs(record, may_have_trailer ? MOST_TRAILER_BYTES : 0);

	if (end == 0)
		return false;
	framing->has_shown_trailer |= end < record->length;
	record->length = end - FCS_BYTES;
	return true;
}
