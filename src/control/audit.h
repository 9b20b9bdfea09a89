/* The audit trail: who asked for each change, and what it was. It never holds a key. */
#ifndef MACSECD_CONTROL_AUDIT_H
#define MACSECD_CONTROL_AUDIT_H

#include <sys/types.h>

#include "src/config/config.h"

/** As the kernel vouches for it: a client of the control socket, or the sender of a signal. */
struct requester {
	uid_t uid;
	pid_t pid;
};

/** Writes a line of the trail to the log. */
void audit(struct requester who, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** Writes a line for each difference that a reload applied. @return How many there were. */
size_t audit_changes(struct requester who, const struct config *before, const struct config *after);

#endif
