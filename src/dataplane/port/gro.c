#include "src/dataplane/port/gro.h"

#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>

#include "src/common/bytes.h"
#include "src/common/ethernet.h"
#include "src/dataplane/port/inet.h"

/* The first segment of a run, from which the kernel would make the others' headers. */
struct leader {
	const uint8_t *frame;
	struct inet_headers headers;
	uint32_t payload_bytes;
};

/* Zero has two forms, and nobody can say which of them a kernel or a NIC would write. */
static bool has_one_form(const uint8_t *checksum)
{
	return load_be16(checksum) != 0 && load_be16(checksum) != 0xffff;
}

/* The kernel would write new lengths and checksums, and so hide a frame's padding or damage. */
static bool is_intact(const uint8_t *frame, uint32_t length, const struct inet_headers *headers)
{
	const uint8_t *network = frame + headers->network;
	const uint32_t ip_bytes = length - headers->network;
	const bool ip_intact = headers->ipv6
				       ? load_be16(network + IPV6_LENGTH) == ip_bytes - IPV6_BYTES
				       : load_be16(network + IPV4_LENGTH) == ip_bytes &&
						 has_one_form(network + IPV4_CHECKSUM) &&
						 inet_sum(network, IPV4_BYTES) == 0xffff;

	return ip_intact && has_one_form(frame + headers->transport + TCP_CHECKSUM) &&
	       inet_has_valid_checksum(frame, length, headers);
}

/* Plain data, in IP without options, fragments or extension headers, behind at most two tags. */
static bool find_leader(const struct iovec *frame, struct leader *leader)
{
	const struct inet_headers *headers = &leader->headers;

	leader->frame = frame->iov_base;
	if (!inet_find_headers(leader->frame, frame->iov_len, &leader->headers) || !headers->tcp)
		return false;

	const uint8_t *network = leader->frame + headers->network;

	leader->payload_bytes = frame->iov_len - headers->payload;
	return leader->payload_bytes > 0 && headers->payload <= GRO_HEADER_BYTES &&
	       headers->network <= ETHERNET_HEADER_BYTES + 2 * VLAN_TAG_BYTES &&
	       network[0] >> 4 == (headers->ipv6 ? 6 : 4) &&
	       headers->transport - headers->network == (headers->ipv6 ? IPV6_BYTES : IPV4_BYTES) &&
	       (headers->ipv6 || (load_be16(network + IPV4_FRAGMENT) & ~IP_DF) == 0) &&
	       (leader->frame[headers->transport + TCP_FLAGS] & ~TCP_FLAG_ECE) == TH_ACK;
}

/* Whether segment number @p index of the run has the headers that the kernel would give it. */
static bool follows(const struct leader *leader, const struct iovec *segment, unsigned int index)
{
	const struct inet_headers *headers = &leader->headers;
	const uint8_t *frame = segment->iov_base;
	uint8_t wanted[GRO_HEADER_BYTES];
	uint8_t *network = wanted + headers->network, *tcp = wanted + headers->transport;

	if (segment->iov_len <= headers->payload ||
	    segment->iov_len > headers->payload + leader->payload_bytes ||
	    (index + 1) * leader->payload_bytes + headers->payload > UINT16_MAX)
		return false;
	memcpy(wanted, leader->frame, headers->payload);
	store_be32(tcp + TCP_SEQUENCE,
		   load_be32(tcp + TCP_SEQUENCE) + index * leader->payload_bytes);
	tcp[TCP_FLAGS] |= frame[headers->transport + TCP_FLAGS] & TH_PUSH;
	/* Lengths and checksums are for is_intact() to judge. */
	memcpy(tcp + TCP_CHECKSUM, frame + headers->transport + TCP_CHECKSUM, 2);
	if (headers->ipv6) {
		memcpy(network + IPV6_LENGTH, frame + headers->network + IPV6_LENGTH, 2);
	} else {
		memcpy(network + IPV4_LENGTH, frame + headers->network + IPV4_LENGTH, 2);
		memcpy(network + IPV4_CHECKSUM, frame + headers->network + IPV4_CHECKSUM, 2);
		store_be16(network + IPV4_ID, load_be16(network + IPV4_ID) + index);
	}
	return memcmp(wanted, frame, headers->payload) == 0 &&
	       is_intact(frame, segment->iov_len, headers);
}

/* Only the last segment that the kernel makes can be shorter, or have PSH. */
static bool ends_run(const struct leader *leader, const struct iovec *segment)
{
	const uint8_t *tcp = (const uint8_t *)segment->iov_base + leader->headers.transport;

	return segment->iov_len < leader->headers.payload + leader->payload_bytes ||
	       tcp[TCP_FLAGS] & TH_PUSH;
}

/* As a sender's kernel would: the whole length, and the pseudo-header's sum as the checksum. */
static void write_head(struct gro_head *head, const struct leader *leader, const uint8_t *last,
		       uint32_t length)
{
	const struct inet_headers *headers = &leader->headers;
	uint8_t *network = head->headers + headers->network;
	uint8_t *tcp = head->headers + headers->transport;

	head->hints = (struct virtio_net_hdr){
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.gso_type = headers->ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4,
		.hdr_len = headers->payload,
		.gso_size = leader->payload_bytes,
		.csum_start = headers->transport,
		.csum_offset = TCP_CHECKSUM,
	};
	memcpy(head->headers, leader->frame, headers->payload);
	if (headers->ipv6) {
		store_be16(network + IPV6_LENGTH, length - headers->transport);
	} else {
		store_be16(network + IPV4_LENGTH, length - headers->network);
		store_be16(network + IPV4_CHECKSUM, 0);
		store_be16(network + IPV4_CHECKSUM, ~inet_sum(network, IPV4_BYTES));
	}
	tcp[TCP_FLAGS] = last[headers->transport + TCP_FLAGS];
	store_be16(tcp + TCP_CHECKSUM, inet_pseudo_header_sum(head->headers, length, headers));
}

static unsigned int run_length(const struct iovec *frames, unsigned int count,
			       struct leader *leader)
{
	unsigned int run = 1;

	if (count < 2 || !find_leader(frames, leader))
		return 1;
	while (run < count && !ends_run(leader, &frames[run - 1]) &&
	       follows(leader, &frames[run], run))
		run++;
	return run > 1 && is_intact(leader->frame, frames->iov_len, &leader->headers) ? run : 1;
}

unsigned int gro_merge(const struct iovec *frames, unsigned int count, struct gro_head *head,
		       struct iovec *parts)
{
	struct leader leader;
	const unsigned int run = run_length(frames, count, &leader);
	const uint32_t header_bytes = run > 1 ? leader.headers.payload : 0;
	uint32_t length = header_bytes;

	parts[0] = (struct iovec){head, offsetof(struct gro_head, headers) + header_bytes};
	for (unsigned int i = 0; i < run; i++) {
		parts[i + 1] = (struct iovec){(uint8_t *)frames[i].iov_base + header_bytes,
					      frames[i].iov_len - header_bytes};
		length += parts[i + 1].iov_len;
	}
	if (run > 1)
		write_head(head, &leader, frames[run - 1].iov_base, length);
	else
		head->hints = (struct virtio_net_hdr){0};
	return run;
}
