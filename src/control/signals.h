/* The daemon's signals. They stay blocked in every thread, and arrive through descriptors. */
#ifndef MACSECD_CONTROL_SIGNALS_H
#define MACSECD_CONTROL_SIGNALS_H

#include "src/common/fault.h"
#include "src/control/audit.h"

/**
 * Call it before any thread starts. From then on SIGTERM and SIGINT end the process within ten
 * seconds, even if a pipe or a device keeps it from stopping in good order.
 */
bool signals_begin(struct fault *fault);

/** Readable for good after SIGTERM or SIGINT. Do not read it. */
int signals_stop_fd(void);

/** The name of the signal that made it readable. */
const char *signals_stop_name(void);

/** Readable after SIGHUP, until signals_take_reload(). */
int signals_reload_fd(void);
bool signals_take_reload(struct requester *sender);

#endif
