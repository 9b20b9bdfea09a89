/* The inside of a harness, for the files that run frames through it. */
#ifndef MACSECD_DATAPLANE_HARNESS_INTERNAL_H
#define MACSECD_DATAPLANE_HARNESS_INTERNAL_H

#include <semaphore.h>

#include "src/dataplane/dataplane.h"
#include "src/dataplane/harness/harness.h"
#include "src/dataplane/port/memory.h"

enum {
	ETHERTYPE_EXPERIMENTAL = 0x88b5
};

struct harness {
	struct harness_plan plan;
	size_t gateway_count;
	struct link_ports links[2]; /**< One for each gateway. */
	struct port *ports[2][HARNESS_SIDES];
	bool cpu_for_each; /**< Of all the workers of all the gateways. */
	size_t dataplane_count;
	struct dataplane *dataplanes[2];
	sem_t finished; /**< A worker posts it when a run has no more frames to offer. */
};

/** Starts the workers, or none of them. */
bool harness_start(struct harness *harness, struct fault *fault);

/** Stops the workers, and disconnects the ports. */
void harness_stop(struct harness *harness);

/** How many frames the gateways have ever dropped; @p refused leaves out those at a full queue. */
uint64_t harness_dropped(const struct harness *harness, uint64_t *refused);

#endif
