#include "src/dataplane/port/gso.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nmmintrin.h>
#include <string.h>

#include "src/common/bytes.h"

/* Sizes of headers, and offsets of their fields. */
enum {
	IPV4_BYTES = 20,
	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_ADDRESSES = 12,
	IPV6_BYTES = 40,
	IPV6_LENGTH = 4,
	IPV6_NEXT_HEADER = 6,
	IPV6_ADDRESSES = 8,
	TCP_BYTES = 20,
	TCP_SEQUENCE = 4,
	TCP_DATA_OFFSET = 12,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,
	TCP_FLAG_CWR = 0x80,
	UDP_BYTES = 8,
	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,
	SCTP_CHECKSUM = 8,
	GSO_UDP_L4 = 5, /* VIRTIO_NET_HDR_GSO_UDP_L4, which headers before Linux 6.2 lack. */
};

static uint32_t fold(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

/* RFC 1071: the sum may be taken in wider words, and in either byte order. */
static uint32_t ones_complement_sum(const uint8_t *bytes, uint32_t length)
{
	unsigned __int128 sum = 0;
	uint64_t word;

#pragma GCC unroll 4
	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum += word;
	}
	word = 0;
	memcpy(&word, bytes, length);
	sum += word;
	return ntohs(fold(fold((uint64_t)sum) + (uint64_t)(sum >> 64)));
}

/* The field holds the pseudo-header's sum. Only UDP (RFC 768) writes a zero result as all ones. */
static void finish_sum(uint8_t *transport, uint32_t length, uint32_t field)
{
	uint32_t checksum = ~ones_complement_sum(transport, length) & 0xffff;

	store_be16(transport + field, checksum == 0 && field == UDP_CHECKSUM ? 0xffff : checksum);
}

/* RFC 9260 6.8. */
static void finish_crc32c(uint8_t *transport, uint32_t length)
{
	uint32_t crc = UINT32_MAX;

	memset(transport + SCTP_CHECKSUM, 0, sizeof(crc));
	for (uint32_t i = 0; i < length; i++)
		crc = _mm_crc32_u8(crc, transport[i]);
	crc = ~crc;
	memcpy(transport + SCTP_CHECKSUM, &crc, sizeof(crc));
}

bool gso_finish_checksum(uint8_t *frame, uint32_t length, const struct virtio_net_hdr *hints)
{
	uint32_t start = hints->csum_start;
	bool sctp = hints->csum_offset == SCTP_CHECKSUM;

	if (!(hints->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM))
		return true;
	if (start + hints->csum_offset + (sctp ? 4 : 2) > length)
		return false;
	if (sctp)
		finish_crc32c(frame + start, length - start);
	else
		finish_sum(frame + start, length - start, hints->csum_offset);
	return true;
}

/* @return The transport protocol, or IPPROTO_NONE. Its header may lie beyond the frame. */
static uint8_t find_transport(const uint8_t *frame, uint32_t length, struct gso_headers *headers)
{
	uint32_t at = ETH_HLEN - 2;
	uint8_t protocol;

	while (at + 2 <= length &&
	       (load_be16(frame + at) == ETH_P_8021Q || load_be16(frame + at) == ETH_P_8021AD))
		at += 4;
	headers->network = at + 2;
	if (headers->network + IPV4_BYTES > length)
		return IPPROTO_NONE;
	headers->ipv6 = load_be16(frame + at) == ETH_P_IPV6;
	if (load_be16(frame + at) == ETH_P_IP) {
		uint32_t header_bytes = 4 * (frame[headers->network] & 0xf);

		headers->transport = headers->network + header_bytes;
		return header_bytes < IPV4_BYTES ? IPPROTO_NONE
						 : frame[headers->network + IPV4_PROTOCOL];
	}
	if (!headers->ipv6)
		return IPPROTO_NONE;
	protocol = frame[headers->network + IPV6_NEXT_HEADER];
	at = headers->network + IPV6_BYTES;
	while ((protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_DSTOPTS) && at + 2 <= length) {
		protocol = frame[at];
		at += 8 * (frame[at + 1] + 1);
	}
	headers->transport = at;
	return protocol;
}

static bool find_headers(const uint8_t *frame, uint32_t length, struct gso_headers *headers)
{
	uint8_t protocol = find_transport(frame, length, headers);
	uint32_t header_bytes = UDP_BYTES;

	headers->tcp = protocol == IPPROTO_TCP;
	if (headers->tcp) {
		if (headers->transport + TCP_BYTES > length)
			return false;
		header_bytes = 4 * (frame[headers->transport + TCP_DATA_OFFSET] >> 4);
		if (header_bytes < TCP_BYTES)
			return false;
	} else if (protocol != IPPROTO_UDP) {
		return false;
	}
	headers->payload = headers->transport + header_bytes;
	return headers->payload <= length;
}

static uint32_t checksum_field(const struct gso_headers *headers)
{
	return headers->tcp ? TCP_CHECKSUM : UDP_CHECKSUM;
}

static uint32_t pseudo_header_sum(const uint8_t *frame, uint32_t length,
				  const struct gso_headers *headers)
{
	const uint8_t *network = frame + headers->network;
	uint32_t addresses = headers->ipv6 ? ones_complement_sum(network + IPV6_ADDRESSES, 32)
					   : ones_complement_sum(network + IPV4_ADDRESSES, 8);

	return fold(addresses + (headers->tcp ? IPPROTO_TCP : IPPROTO_UDP) + length -
		    headers->transport);
}

bool gso_looks_unfinished(const uint8_t *frame, uint32_t length)
{
	struct gso_headers headers;
	uint32_t pseudo;

	if (!find_headers(frame, length, &headers))
		return false;
	pseudo = pseudo_header_sum(frame, length, &headers);
	/* One right checksum in 65536 equals that sum too. */
	return load_be16(frame + headers.transport + checksum_field(&headers)) == pseudo &&
	       fold(pseudo + ones_complement_sum(frame + headers.transport,
						 length - headers.transport)) != 0xffff;
}

bool gso_begin_segments(struct gso_segmenter *segmenter, const uint8_t *frame, uint32_t length,
			const struct virtio_net_hdr *hints, uint32_t room)
{
	uint8_t type = hints->gso_type & ~VIRTIO_NET_HDR_GSO_ECN;
	bool tcp = type == VIRTIO_NET_HDR_GSO_TCPV4 || type == VIRTIO_NET_HDR_GSO_TCPV6;
	struct gso_headers headers;

	if ((!tcp && type != GSO_UDP_L4) || !find_headers(frame, length, &headers) ||
	    headers.tcp != tcp)
		return false;
	/* In a tunnel, the hints speak of an inner packet. */
	if ((hints->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) && hints->csum_start != headers.transport)
		return false;
	if (hints->gso_size == 0 || headers.payload == length ||
	    headers.payload + hints->gso_size > room)
		return false;
	*segmenter =
		(struct gso_segmenter){frame, length, headers, hints->gso_size, headers.payload};
	return true;
}

static void fix_network(uint8_t *segment, uint32_t length, const struct gso_headers *headers,
			uint32_t index)
{
	uint8_t *network = segment + headers->network;

	if (headers->ipv6) {
		store_be16(network + IPV6_LENGTH, length - headers->network - IPV6_BYTES);
		return;
	}
	store_be16(network + IPV4_LENGTH, length - headers->network);
	store_be16(network + IPV4_ID, load_be16(network + IPV4_ID) + index);
	store_be16(network + IPV4_CHECKSUM, 0);
	finish_sum(network, headers->transport - headers->network, IPV4_CHECKSUM);
}

static void fix_tcp(uint8_t *tcp, uint32_t bytes_before, bool last)
{
	uint32_t sequence = load_be32(tcp + TCP_SEQUENCE) + bytes_before;

	store_be32(tcp + TCP_SEQUENCE, sequence);
	if (bytes_before > 0)
		tcp[TCP_FLAGS] &= ~TCP_FLAG_CWR; /* RFC 3168 6.1.2 */
	if (!last)
		tcp[TCP_FLAGS] &= ~(TH_FIN | TH_PUSH);
}

uint32_t gso_next_segment(struct gso_segmenter *segmenter, uint8_t *segment)
{
	const struct gso_headers *headers = &segmenter->headers;
	uint32_t bytes_before = segmenter->next - headers->payload;
	uint32_t bytes_left = segmenter->length - segmenter->next;
	uint32_t bytes =
		bytes_left < segmenter->segment_bytes ? bytes_left : segmenter->segment_bytes;
	uint32_t length = headers->payload + bytes;
	uint8_t *transport = segment + headers->transport;

	memcpy(segment, segmenter->frame, headers->payload);
	memcpy(segment + headers->payload, segmenter->frame + segmenter->next, bytes);
	segmenter->next += bytes;

	fix_network(segment, length, headers, bytes_before / segmenter->segment_bytes);
	if (headers->tcp)
		fix_tcp(transport, bytes_before, bytes == bytes_left);
	else
		store_be16(transport + UDP_LENGTH, length - headers->transport);
	store_be16(transport + checksum_field(headers),
		   pseudo_header_sum(segment, length, headers));
	finish_sum(transport, length - headers->transport, checksum_field(headers));
	return length;
}
