/* Watches ports and links, logs what changes, and reacts to it. */
#ifndef MACSECD_LINK_SUPERVISE_H
#define MACSECD_LINK_SUPERVISE_H

#include "src/link/link.h"

enum {
	SUPERVISE_PERIOD_MS = 100
};

/** Brings each port's status up to date. */
void supervise_ports(struct daemon *daemon);

/** Logs a change of the link's transmit key or of whether it is secure. */
void supervise_link(struct link *link);

/** Warns if the secure port cannot carry the link's MTU. */
void supervise_mtu(const struct link *link);

/** All that is due every SUPERVISE_PERIOD_MS. */
void supervise(struct daemon *daemon);

#endif
