/* The log: a line for each event, on standard error. Any thread but a worker may write to it. */
#ifndef MACSECD_COMMON_LOG_H
#define MACSECD_COMMON_LOG_H

#include <syslog.h>

/** @p priority is syslog's. Each format has its own rate limit, so one flood hides nothing else. */
void log_event(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** Writes one line, whatever has been written before. */
void log_always(int priority, const char *preface, const char *text);

/** Says how many lines a limit held back, once it has lapsed. Exit does so too. */
void log_tick(void);

#define log_error(...) log_event(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_event(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_event(LOG_INFO, __VA_ARGS__)

#endif
