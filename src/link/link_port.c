#include "src/link/link_port.h"

#include <stdlib.h>
#include <string.h>

struct link_port *link_port_open(struct dataplane *dataplane, const struct port_config *config,
				 size_t index, struct fault *fault)
{
	struct port *opened = port_open(config, fault);

	if (!opened)
		return NULL;

	struct link_port *port = malloc(sizeof(*port));

	if (port) {
		*port = (struct link_port){
			.port = opened,
			.handle = dataplane_port_create(dataplane, opened, config->secure),
			.name = strdup(config->name),
			.secure = config->secure,
			.reads_file = config->pcap_in != NULL,
			.index = index,
		};
		if (port->handle && port->name)
			return port;
		link_port_close(port);
	} else {
		port_close(opened);
	}
	fault_set(fault, "%s: out of memory", config->name);
	return NULL;
}

bool link_port_close(struct link_port *port)
{
	if (port->handle)
		dataplane_port_destroy(port->handle);

	bool whole = port_close(port->port);

	free(port->name);
	free(port);
	return whole;
}

struct port_drops link_port_drops(const struct link_port *port)
{
	const struct port_status status = link_port_status(port);

	return (struct port_drops){
		status.rx_no_link - port->counted_before.no_link,
		status.rx_missed + status.rx_errors - port->counted_before.dropped,
	};
}

void link_port_stop_counting(struct link_port *port, struct port_drops *past)
{
	const struct port_drops drops = link_port_drops(port);

	past->no_link += drops.no_link;
	past->dropped += drops.dropped;
	port->counted_before.no_link += drops.no_link;
	port->counted_before.dropped += drops.dropped;
	port->counting_link = NULL;
}
