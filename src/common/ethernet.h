/* The sizes of an Ethernet frame, which is always counted without its FCS. */
#ifndef MACSECD_COMMON_ETHERNET_H
#define MACSECD_COMMON_ETHERNET_H

#include <stdint.h>
#include <string.h>

enum {
	ADDRESS_BYTES = 6,
	GROUP_ADDRESS_BIT = 0x01, /* In an address's first byte. */
	SOURCE_AT = 6,
	ADDRESSES_BYTES = 12,
	ETHERNET_HEADER_BYTES = 14,
	VLAN_TAG_BYTES = 4,
	MIN_FRAME_BYTES = 60,
	PREAMBLE_GAP_AND_FCS_BYTES = 8 + 12 + 4, /* What a frame takes of the wire besides. */
};

/** Moves DA and SA, to open or close a gap behind them. The two places may overlap. */
static inline void move_addresses(uint8_t *to, const uint8_t *from)
{
	uint64_t first;
	uint32_t rest;

	memcpy(&first, from, sizeof(first));
	memcpy(&rest, from + sizeof(first), sizeof(rest));
	memcpy(to, &first, sizeof(first));
	memcpy(to + sizeof(first), &rest, sizeof(rest));
}

#endif
