/* A port whose other end is code in this process, called on the workers' own threads. */
#ifndef MACSECD_DATAPLANE_PORT_MEMORY_H
#define MACSECD_DATAPLANE_PORT_MEMORY_H

#include "src/dataplane/port.h"

/** As in struct port_driver. A port without receive is silent; one without transmit is full. */
struct memory_end {
	unsigned int (*receive)(void *context, struct rte_mbuf **mbufs);
	unsigned int (*transmit)(void *context, struct rte_mbuf **mbufs, unsigned int count);
	void *context;
};

struct port *port_memory_open(const struct port_config *config, struct fault *fault);

/** Only while no worker runs. */
void port_memory_connect(struct port *port, struct memory_end end);

#endif
