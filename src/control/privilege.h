/* Gives up what only opening the ports needed. docs/security.md lists what stays, and why. */
#ifndef MACSECD_CONTROL_PRIVILEGE_H
#define MACSECD_CONTROL_PRIVILEGE_H

#include "src/common/fault.h"
#include "src/config/config.h"

/**
 * Becomes the site's user, if it names one, and leaves every thread only the capabilities that a
 * reload or the return of a port will need.
 * @param later_file A file that is yet to be written, or NULL.
 */
bool privilege_drop(const struct config *config, const char *later_file, struct fault *fault);

/** For a process of one thread, which only ever takes interfaces down. */
void privilege_keep_net_admin(void);

/** Turns on or off this thread's right to read files of other users, if that was kept. */
void privilege_to_read(bool on);

/** Likewise, its rights to open, adapt and close iface, tap, memif and udp ports. */
void privilege_to_open_ports(bool on);

#endif
