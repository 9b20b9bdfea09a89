/* What is wrong with a pcap_in, in words, with the command that converts it. */
#ifndef MACSECD_DATAPLANE_PORT_PCAP_ADVICE_H
#define MACSECD_DATAPLANE_PORT_PCAP_ADVICE_H

#include "src/dataplane/port/pcap_framing.h"

/** What the packets of a capture may show. Each is logged once. */
enum pcap_finding {
	/* The file is not read whole. */
	PCAP_TRUNCATED = 1 << 0,
	PCAP_BAD_FCS = 1 << 1,

	PCAP_OVERSIZED = 1 << 2,
	PCAP_WITH_FCS = 1 << 3,
	PCAP_MIXED_FCS = 1 << 4,
	PCAP_SUPER_FRAME = 1 << 5,
	PCAP_UNFINISHED_CHECKSUM = 1 << 6,
	PCAP_DUPLICATE = 1 << 7,
	PCAP_TIME_DISORDER = 1 << 8,
};

/* These three return false. */

/** For a file that libpcap would not open, and said @p error of. */
bool pcap_refuse_format(const char *path, int fd, const char *error, struct fault *fault);

bool pcap_refuse_link_type(const char *path, pcap_t *capture, struct fault *fault);

/** For a capture that libpcap opened, and could not read beyond so many @p packets. */
bool pcap_refuse_rest(const char *path, pcap_t *capture, uint64_t packets, struct fault *fault);

/** Logs each of @p findings. @p most_bytes is the longest packet that the port takes. */
void pcap_log_findings(const char *path, unsigned int findings, const struct pcap_framing *framing,
		       uint32_t most_bytes);

#endif
