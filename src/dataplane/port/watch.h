/* The "ports" threads, which refresh every open port, and the status that they leave for others. */
#ifndef MACSECD_DATAPLANE_PORT_WATCH_H
#define MACSECD_DATAPLANE_PORT_WATCH_H

#include "src/dataplane/port.h"

/** Refreshes @p port now, and has the threads do so from then on. The first port starts them. */
bool watch_add(struct port *port, struct fault *fault);

/** Has it refreshed often enough for probes at this interval, which may be 0. */
void watch_follow_probes(struct port *port, uint32_t probe_ms);

/** Waits for a driver call on this port, but on no other. @return Whether it was the last port. */
bool watch_remove(struct port *port);

#endif
