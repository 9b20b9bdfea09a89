/* Reads a pcap_in. One thread reads, and another may call pcap_input_log_faults() meanwhile. */
#ifndef MACSECD_DATAPLANE_PORT_PCAP_INPUT_H
#define MACSECD_DATAPLANE_PORT_PCAP_INPUT_H

#include "src/config/config.h"
#include "src/dataplane/port/pcap_file.h"

struct pcap_input;

enum pcap_read {
	PCAP_READ_FRAME,
	PCAP_READ_SKIPPED,
	PCAP_READ_NOT_YET, /**< Only from a pipe. */
	PCAP_READ_END,
};

/** Waits for a pipe's header. @return NULL if it fails. */
struct pcap_input *pcap_input_open(const struct port_config *config, struct fault *fault);

/** Readable while a pipe has a packet or has ended; -1 for a file. */
int pcap_input_wait_fd(const struct pcap_input *input);

/** The frame is at most port_frame_room() long, and lasts until the next call. */
enum pcap_read pcap_input_read(struct pcap_input *input, struct pcap_record *record);

/** Logs what is new. @return Whether the file has been read whole so far. */
bool pcap_input_log_faults(struct pcap_input *input);

/** @return Likewise. */
bool pcap_input_close(struct pcap_input *input);

#endif
