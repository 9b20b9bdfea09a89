/* The headers and checksums of TCP and UDP over IP, on plain buffers. */
#ifndef MACSECD_DATAPLANE_PORT_INET_H
#define MACSECD_DATAPLANE_PORT_INET_H

#include <stdbool.h>
#include <stdint.h>

/* Sizes of headers, and offsets of their fields. */
enum {
	IPV4_BYTES = 20,
	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_FRAGMENT = 6,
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
	TCP_FLAG_ECE = 0x40,
	TCP_FLAG_CWR = 0x80,
	UDP_BYTES = 8,
	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,
	SCTP_CHECKSUM = 8,
};

/** Where the headers of a TCP or UDP frame start. */
struct inet_headers {
	uint32_t network;
	uint32_t transport;
	uint32_t payload;
	bool ipv6;
	bool tcp;
};

/** @return false unless the frame is TCP or UDP, with whole headers. */
bool inet_find_headers(const uint8_t *frame, uint32_t length, struct inet_headers *headers);

/** The ones' complement sum of RFC 1071, in 16 bits. */
uint32_t inet_sum(const uint8_t *bytes, uint32_t length);

/** Likewise of the pseudo-header, for a frame that ends at @p length. */
uint32_t inet_pseudo_header_sum(const uint8_t *frame, uint32_t length,
				const struct inet_headers *headers);

/** Whether the TCP or UDP checksum is right. The IP header's own is not checked. */
bool inet_has_valid_checksum(const uint8_t *frame, uint32_t length,
			     const struct inet_headers *headers);

static inline uint32_t inet_checksum_field(const struct inet_headers *headers)
{
	return headers->tcp ? TCP_CHECKSUM : UDP_CHECKSUM;
}

#endif
