/*
 * The MAC Privacy Protection Data Unit (MPPDU) of IEEE 802.1AEdk, which a SecY then protects like
 * any other frame:
 *
 *     DA(6) SA(6) | E2 3B | component | component | ... | zeros
 *
 *     component:  type(2 bits) length(14 bits) | that many bytes
 *     fragment:   those 16 bits | flags(1) | sequence number(3) | part of a frame
 */
#ifndef MACSECD_PRIVACY_MPPDU_H
#define MACSECD_PRIVACY_MPPDU_H

#include <stdbool.h>

#include "src/common/bytes.h"
#include "src/common/ethernet.h"

enum {
	ETHERTYPE_MPPDU = 0xe23b,

	COMPONENT_HEADER_BYTES = 2,
	COMPONENT_LENGTH_BITS = 14,
	FRAGMENT_FIELDS_BYTES = 4,
	SEQUENCE_MASK = 0xffffff,

	/** Beyond the MTU, a frame that is cut may have its header and two tags. */
	USER_FRAME_OVERHEAD = ETHERNET_HEADER_BYTES + 2 * VLAN_TAG_BYTES,
	MAX_USER_FRAME_BYTES = 9000 + USER_FRAME_OVERHEAD,
};

enum component_type {
	COMPONENT_FRAME, /**< With a length of 0, it is instead the pad that ends an MPPDU. */
	COMPONENT_PAD,
	COMPONENT_FRAGMENT,
	COMPONENT_UNASSIGNED,
};

enum fragment_flag {
	FRAGMENT_RESERVED = 0x80, /**< If it is set, the component is no fragment. */
	FRAGMENT_INITIAL = 0x40,
	FRAGMENT_FINAL = 0x20,
	FRAGMENT_EXPRESS = 0x10,
};

/** Each is cut and reassembled apart, so that an express frame can pass one that is half sent. */
enum frame_class {
	CLASS_EXPRESS,
	CLASS_BULK, /**< The standard's "preemptable". */
	CLASS_COUNT,
};

/** Those of the YANG module ieee802-dot1ae-pry. Pad octets are all that is not a user's. */
enum privacy_counter {
	OUT_MPPDUS,
	OUT_USER_FRAMES,
	OUT_USER_OCTETS,
	OUT_PAD_OCTETS,
	OUT_ENCAPSULATED_FRAMES,
	OUT_EXPRESS_FRAGMENTS, /**< Each such pair is in the order of enum frame_class. */
	OUT_BULK_FRAGMENTS,

	IN_MPPDUS,
	IN_USER_FRAMES,
	IN_USER_OCTETS,
	IN_PAD_OCTETS,
	IN_ENCAPSULATED_FRAMES,
	IN_EXPRESS_FRAGMENTS,
	IN_BULK_FRAGMENTS,
	IN_EXPRESS_DISCARDS,
	IN_BULK_DISCARDS,
	IN_UNKNOWN_COMPONENTS,
	IN_ERRORED_MPPDUS,
	IN_UNPROTECTED_FRAMES, /**< Verified frames that were no MPPDU for us. */
	IN_UNPROTECTED_OCTETS,
	IN_ABANDONED, /**< Ours: frames that were begun and never completed, each counted once. */
	IN_OVERSIZED, /**< Ours: the discards of frames that outgrew the MTU. */
	PRIVACY_COUNTERS,
};

struct user_frame {
	const uint8_t *data; /**< NULL if there is none. */
	uint32_t length;
};

static inline bool is_mppdu(const uint8_t *frame, uint32_t length)
{
	return length >= ETHERNET_HEADER_BYTES &&
	       load_be16(frame + ADDRESSES_BYTES) == ETHERTYPE_MPPDU;
}

#endif
