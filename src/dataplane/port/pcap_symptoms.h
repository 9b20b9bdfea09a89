/*
 * Notices frames that are whole, but show how they were captured rather than what the wire
 * carried. It changes none: its findings only explain what the link will count.
 */
#ifndef MACSECD_DATAPLANE_PORT_PCAP_SYMPTOMS_H
#define MACSECD_DATAPLANE_PORT_PCAP_SYMPTOMS_H

#include "src/dataplane/port/pcap_file.h"

/** Starts zeroed. */
struct pcap_history {
	uint64_t last_time_ns;
	uint64_t icvs[1024]; /**< The last 8 bytes of recent MACsec frames, hashed by themselves. */
};

/* Both return a set of enum pcap_finding. */

unsigned int pcap_symptoms_of_clear(const struct pcap_record *record, uint32_t longest_frame);

unsigned int pcap_symptoms_of_secure(const struct pcap_record *record,
				     struct pcap_history *history);

#endif
