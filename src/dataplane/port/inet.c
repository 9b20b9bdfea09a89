#include "src/dataplane/port/inet.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <string.h>

#include "src/common/bytes.h"

static uint32_t fold(uint64_t sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

/* RFC 1071: the sum may be taken in wider words, and in either byte order. */
uint32_t inet_sum(const uint8_t *bytes, uint32_t length)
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

/* @return The transport protocol, or IPPROTO_NONE. Its header may lie beyond the frame. */
static uint8_t find_transport(const uint8_t *frame, uint32_t length, struct inet_headers *headers)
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

bool inet_find_headers(const uint8_t *frame, uint32_t length, struct inet_headers *headers)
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

uint32_t inet_pseudo_header_sum(const uint8_t *frame, uint32_t length,
				const struct inet_headers *headers)
{
	const uint8_t *network = frame + headers->network;
	uint32_t addresses = headers->ipv6 ? inet_sum(network + IPV6_ADDRESSES, 32)
					   : inet_sum(network + IPV4_ADDRESSES, 8);

	return fold(addresses + (headers->tcp ? IPPROTO_TCP : IPPROTO_UDP) + length -
		    headers->transport);
}

bool inet_has_valid_checksum(const uint8_t *frame, uint32_t length,
			     const struct inet_headers *headers)
{
	return fold(inet_pseudo_header_sum(frame, length, headers) +
		    inet_sum(frame + headers->transport, length - headers->transport)) == 0xffff;
}
