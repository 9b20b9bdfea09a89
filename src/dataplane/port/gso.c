#include "src/dataplane/port/gso.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include <rte_hash_crc.h>

#include "src/common/bytes.h"

enum {
	GSO_UDP_L4 = 5 /* VIRTIO_NET_HDR_GSO_UDP_L4, which headers before Linux 6.2 lack. */
};

/* The field holds the pseudo-header's sum. Only UDP (RFC 768) writes a zero result as all ones. */
static void finish_sum(uint8_t *transport, uint32_t length, uint32_t field)
{
	uint32_t checksum = ~inet_sum(transport, length) & 0xffff;

	store_be16(transport + field, checksum == 0 && field == UDP_CHECKSUM ? 0xffff : checksum);
}

/* RFC 9260 6.8. */
static void finish_crc32c(uint8_t *transport, uint32_t length)
{
	uint32_t crc = UINT32_MAX;

	memset(transport + SCTP_CHECKSUM, 0, sizeof(crc));
	for (uint32_t i = 0; i < length; i++)
		crc = rte_hash_crc_1byte(transport[i], crc);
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

bool gso_looks_unfinished(const uint8_t *frame, uint32_t length)
{
	struct inet_headers headers;
	uint32_t pseudo;

	if (!inet_find_headers(frame, length, &headers))
		return false;
	pseudo = inet_pseudo_header_sum(frame, length, &headers);
	/* One right checksum in 65536 equals that sum too. */
	return load_be16(frame + headers.transport + inet_checksum_field(&headers)) == pseudo &&
	       !inet_has_valid_checksum(frame, length, &headers);
}

bool gso_begin_segments(struct gso_segmenter *segmenter, const uint8_t *frame, uint32_t length,
			const struct virtio_net_hdr *hints, uint32_t room)
{
	uint8_t type = hints->gso_type & ~VIRTIO_NET_HDR_GSO_ECN;
	bool tcp = type == VIRTIO_NET_HDR_GSO_TCPV4 || type == VIRTIO_NET_HDR_GSO_TCPV6;
	struct inet_headers headers;

	if ((!tcp && type != GSO_UDP_L4) || !inet_find_headers(frame, length, &headers) ||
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

static void fix_network(uint8_t *segment, uint32_t length, const struct inet_headers *headers,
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
	const struct inet_headers *headers = &segmenter->headers;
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
	store_be16(transport + inet_checksum_field(headers),
		   inet_pseudo_header_sum(segment, length, headers));
	finish_sum(transport, length - headers->transport, inet_checksum_field(headers));
	return length;
}
