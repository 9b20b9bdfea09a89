/*
 * A clear port that forwards link loss must go down however the daemon ends. A tap, a memif and a
 * PCI device end with the process that holds them, but a kernel interface outlives it. So a small
 * second process, the guard, waits for the daemon's death and takes those interfaces down.
 */
#ifndef MACSECD_CONTROL_GUARD_H
#define MACSECD_CONTROL_GUARD_H

#include "src/config/config.h"

/** Call it from the main thread, before any other starts and before any key is read. */
void guard_start(void);

/** Tells the guard which interfaces a running site has. */
void guard_follow(const struct config *config);

/** Lets the guard go without doing anything. */
void guard_dismiss(void);

/** Does the guard's work now. @return false, after logging, if it failed. */
bool guard_take_ports_down(const struct config *config);

#endif
