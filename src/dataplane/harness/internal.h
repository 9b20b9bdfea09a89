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

/** Gives @p config a CPU for each worker. @p cursor starts at 0, and goes on to the next site. */
bool harness_place_workers(struct config *config, unsigned int workers, unsigned int *cursor,
			   struct fault *fault);

/** Makes ports->link, and connects it. Its policy takes @p secy only if this succeeds. */
bool harness_add_link(struct dataplane *dataplane, struct link_ports *ports,
		      struct macsec_secy *secy, uint32_t mtu, struct carrier_config carrier);

/** Puts a data plane's links to work. Like the last, it fails only if memory is short. */
bool harness_wire(struct dataplane *dataplane, const struct link_ports *links, size_t count);

/** Starts the workers, or none of them. */
bool harness_start(struct harness *harness, struct fault *fault);

/** Stops the workers, and disconnects the ports. */
void harness_stop(struct harness *harness);

/** How many frames the gateways have ever dropped; @p refused leaves out those at a full queue. */
uint64_t harness_dropped(const struct harness *harness, uint64_t *refused);

#endif
