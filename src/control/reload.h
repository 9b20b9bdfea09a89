/* Applies an edited site file: all of it or none, and without losing a frame. */
#ifndef MACSECD_CONTROL_RELOAD_H
#define MACSECD_CONTROL_RELOAD_H

#include "src/control/daemon.h"
#include "src/control/server.h"

/**
 * Builds the policy of every link under @p config, waits until their PNs are leased, and only then
 * hands them to the workers. The links point into @p config afterwards, if this succeeds.
 * With @p now, it waits for no lease, and removed CAKs get no grace.
 */
bool reload_apply(struct daemon *daemon, const struct config *config, bool now,
		  struct fault *fault);

/** Reads the file again. Faults and warnings go to @p report. @return An exit status. */
int reload_file(struct daemon *daemon, const struct request *request, FILE *report);

#endif
