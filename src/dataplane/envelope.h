/*
 * The outer header of a frame on a udp port. Only its last eight bytes are sent; the others are
 * what the driver tells the kernel about the datagram, or learns from it. Free of DPDK.
 */
#ifndef MACSECD_DATAPLANE_ENVELOPE_H
#define MACSECD_DATAPLANE_ENVELOPE_H

#include "src/common/endpoint.h"

enum {
	/* RFC 7348 section 5: flags, 3 reserved bytes, the VNI, and a reserved byte. */
	VXLAN_HEADER_BYTES = 8,
	VXLAN_HAS_VNI = 0x08,
	VXLAN_VNI_AT = 4,
};

/** Where a peer is. Like an endpoint it has no padding, and zeroed it is none. */
struct udp_route {
	struct endpoint peer;
	/** The address that it called, which a NAT expects answers from; or zeros for any. */
	uint8_t local[16];
	uint32_t scope; /**< The interface, if the peer's address is link-local. */
};

struct envelope {
	struct udp_route route;
	uint32_t traffic_class; /**< The byte of the IP header that starts with the DSCP. */
	uint8_t vxlan[VXLAN_HEADER_BYTES];
};

#endif
