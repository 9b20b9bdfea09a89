/* The frames that a switch sends to its neighbour unasked, and that say nothing about a peer. */
#ifndef MACSECD_COMMON_SWITCH_FRAMES_H
#define MACSECD_COMMON_SWITCH_FRAMES_H

#include <linux/if_ether.h>
#include <stdbool.h>

#include "src/common/bytes.h"
#include "src/common/ethernet.h"

/** Spanning tree, LLDP, LACP, OAM and their like. EAPOL is not among them: a peer sends that. */
static inline bool is_switchs_own(const uint8_t *frame, uint32_t length)
{
	if (length < ETHERNET_HEADER_BYTES)
		return false;

	const uint64_t destination = load_be64(frame) >> 16;
	const unsigned int type = load_be16(frame + ADDRESSES_BYTES);
	/* 802.1Q Tables 8-1, 10-1 and 8-13: bridges' own, MRP and CFM. Then CDP and PVST+. */
	const bool is_reserved = (destination & ~UINT64_C(0x3f)) == 0x0180c2000000 ||
				 destination >> 1 == 0x01000ccccccc >> 1;

	return (is_reserved && type != ETH_P_PAE) || type == ETH_P_LLDP || type == ETH_P_LOOPBACK;
}

#endif
