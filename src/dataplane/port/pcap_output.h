/* Writes a pcap_out. One thread writes, and another may call pcap_output_log_faults() meanwhile. */
#ifndef MACSECD_DATAPLANE_PORT_PCAP_OUTPUT_H
#define MACSECD_DATAPLANE_PORT_PCAP_OUTPUT_H

#include <stdatomic.h>

#include "src/dataplane/port/pcap_file.h"

enum {
	PCAP_OUTPUT_MOST_BYTES = 65535, /**< Of a frame. */
};

struct pcap_output;

/** The file keeps its contents until pcap_output_begin(). @return NULL if it fails. */
struct pcap_output *pcap_output_open(const char *path, struct fault *fault);

/** Empties the file and writes its header, unless that has been done. */
void pcap_output_begin(struct pcap_output *output);

/**
 * Writes as many records as a pipe has room for, and waits a little for room only while
 * @p stopping. @return How many, or -1 once any write has failed.
 */
int pcap_output_write(struct pcap_output *output, const struct pcap_record *records,
		      unsigned int count, const atomic_bool *stopping);

/** Logs a write error once. @return Whether there has been none. */
bool pcap_output_log_faults(struct pcap_output *output);

/** @return Whether the file was written whole. */
bool pcap_output_close(struct pcap_output *output);

#endif
