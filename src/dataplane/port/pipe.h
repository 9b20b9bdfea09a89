/* A pipe as a stdio stream for libpcap, whose waits end when the daemon stops. */
#ifndef MACSECD_DATAPLANE_PORT_PIPE_H
#define MACSECD_DATAPLANE_PORT_PIPE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

/**
 * As fdopen(). Once @p stopping is set, a read or write that makes no progress for a second fails
 * with ETIMEDOUT.
 */
FILE *pipe_stream_open(int fd, const char *mode, const atomic_bool *stopping);

/** Whether a read of @p stream, which is on @p fd, would find a byte or the end at once. */
bool pipe_stream_is_ready(const FILE *stream, int fd);

#endif
