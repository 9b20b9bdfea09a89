/* The audit trail: who asked for each change, and what it was. It never holds a key. */
#ifndef MACSECD_CONTROL_AUDIT_H
#define MACSECD_CONTROL_AUDIT_H

#include <sys/types.h>

/** As the kernel vouches for it: a client of the control socket, or the sender of a signal. */
struct requester {
	uid_t uid;
	pid_t pid;
};

/** Writes a line of the trail to the log. */
void audit(struct requester who, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
