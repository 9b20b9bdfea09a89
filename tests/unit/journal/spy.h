/*
 * Stands between the journal and libc, to count, watch or fail its calls to the disk. It also stops
 * the clock, so that the journal's thread acts only when asked and no test depends on speed.
 */
#ifndef MACSECD_TESTS_JOURNAL_SPY_H
#define MACSECD_TESTS_JOURNAL_SPY_H

#include <stdbool.h>
#include <stdint.h>

/**
 * Runs on the journal's thread before a call: "read", "write", "truncate", "sync", "rename" or
 * "remove". @p name is the last part of the path. @return false to make the call fail with EIO.
 */
typedef bool spy_hook(const char *call, const char *name);

extern spy_hook *_Atomic spy_before_call;
extern _Atomic uint64_t spy_bytes_written;
extern _Atomic uint64_t spy_clock_seconds;

#endif
