/*
 * Feeds systemd's watchdog while the gateway makes progress, so that a stalled one is restarted. It
 * has a thread of its own, so that a slow disk under a reload does not look like a stall.
 */
#ifndef MACSECD_CONTROL_WATCHDOG_H
#define MACSECD_CONTROL_WATCHDOG_H

#include "src/link/supervisor.h"

struct watchdog;

/** It keeps site->health current, too. */
struct watchdog *watchdog_start(struct site *site, const struct supervisor *supervisor,
				struct fault *fault);

/** @p watchdog may be NULL. */
void watchdog_stop(struct watchdog *watchdog);

/** The control thread calls this whenever it has finished a step, or finds itself idle. */
void watchdog_note_control(struct watchdog *watchdog);

#endif
