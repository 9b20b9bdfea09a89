/* Captures in pipes, whose other end may be slow or stopped. No worker may wait for that. */
#ifndef MACSECD_DATAPLANE_PORT_PIPE_H
#define MACSECD_DATAPLANE_PORT_PIPE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <pcap/pcap.h>

/** libpcap cannot pause in the middle of a packet, so a thread reads and passes whole ones on. */
struct pipe_reader;

/** Passes on the first @p most_bytes of each packet. @return NULL and errno if it fails. */
struct pipe_reader *pipe_reader_create(uint32_t most_bytes);

/** A stream that reads the pipe @p fd, which the reader then owns. NULL and errno if it fails. */
FILE *pipe_reader_stream(struct pipe_reader *reader, int fd);

/** Starts the thread, on a @p capture that was opened on that stream. */
bool pipe_reader_start(struct pipe_reader *reader, pcap_t *capture);

/** Readable while a packet or the end waits. */
int pipe_reader_fd(const struct pipe_reader *reader);

/** As pcap_next_ex() on a live capture: it returns 0 if no whole packet has come. */
int pipe_reader_next(struct pipe_reader *reader, struct pcap_pkthdr **header,
		     const uint8_t **bytes);

/** Ends the thread, whatever it waits for. Call it before pcap_close(). Accepts NULL. */
void pipe_reader_destroy(struct pipe_reader *reader);

/**
 * How many bytes the pipe @p fd is sure to take whole now, from its only writer. Where it would
 * never take @p least, this returns that, so that the write fails and says why.
 */
size_t pipe_room(int fd, size_t least);

#endif
