/* What a pcap_in and a pcap_out share. */
#ifndef MACSECD_DATAPLANE_PORT_PCAP_FILE_H
#define MACSECD_DATAPLANE_PORT_PCAP_FILE_H

#include <stdint.h>
#include <sys/stat.h>

#include "src/common/fault.h"

enum {
	PCAP_NS_PER_SECOND = 1000000000,
};

struct pcap_record {
	const uint8_t *frame;
	uint32_t length;
	uint64_t time_ns; /**< Since 1970. */
};

/**
 * Opens a file or a pipe, and waits for a pipe's other end. A regular file is locked, so that it is
 * not emptied while it is read, under whatever name. @return A descriptor, or -1.
 */
int pcap_file_open(const char *path, bool writing, struct stat *status, struct fault *fault);

#endif
