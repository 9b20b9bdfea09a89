/* Offers the status to Prometheus and to DPDK telemetry. */
#ifndef MACSECD_CONTROL_MONITOR_H
#define MACSECD_CONTROL_MONITOR_H

#include <event2/event.h>

#include "src/link/site.h"

struct monitor;

/** Takes the metrics port of @p config at once, but looks at @p site only from the event loop. */
struct monitor *monitor_open(struct event_base *events, const struct config *config,
			     struct site *site, struct fault *fault);

/** @p monitor may be NULL. */
void monitor_close(struct monitor *monitor);

#endif
