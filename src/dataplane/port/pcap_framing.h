/*
 * Finds the Ethernet frame in a captured packet. A tap may keep the preamble before it, and after
 * it the FCS and a trailer of its own. Left on, they would fail the ICV, or be encrypted as data.
 */
#ifndef MACSECD_DATAPLANE_PORT_PCAP_FRAMING_H
#define MACSECD_DATAPLANE_PORT_PCAP_FRAMING_H

#include <pcap/pcap.h>

#include "src/dataplane/port/pcap_file.h"

enum {
	PCAP_PREAMBLE_BYTES = 8, /**< With the delimiter that ends it. */
};

enum pcap_fcs {
	PCAP_FCS_UNKNOWN,
	PCAP_FCS_NEVER,
	PCAP_FCS_ALWAYS,
};

/** What a capture's header says of its packets, and what they have shown so far. */
struct pcap_framing {
	uint32_t header_bytes; /**< Of the tap's own, at the very start. */
	bool has_preamble;
	enum pcap_fcs fcs;
	bool has_shown_trailer;
	uint64_t packets;
};

/** @return false unless the capture's link type holds whole Ethernet frames. */
bool pcap_framing_init(struct pcap_framing *framing, pcap_t *capture);

/** Narrows @p record from the packet to its frame. @return Whether a right FCS followed that. */
bool pcap_framing_strip(struct pcap_framing *framing, struct pcap_record *record);

#endif
