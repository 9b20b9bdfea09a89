/*
 * The way from the log to standard error. That may be a full pipe or a file on a slow disk, so the
 * daemon leaves the writing to a thread that does nothing else.
 */
#ifndef MACSECD_COMMON_LOG_QUEUE_H
#define MACSECD_COMMON_LOG_QUEUE_H

#include <stdbool.h>

/** Starts that thread. Until then, whoever has a line writes it. */
bool log_queue_start(void);

/** Takes a whole line. While megabytes wait, it is dropped and counted, unless it is @p vital. */
void log_queue_add(const char *line, bool vital);

/** Waits until every line is written, but for a second at most. */
void log_queue_flush(void);

/** Likewise, for as long as it takes. */
void log_queue_drain(void);

#endif
