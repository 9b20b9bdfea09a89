/* Opens and closes ports of every kind. */
#include <stdlib.h>
#include <string.h>

#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/memory.h"

void *port_create(size_t bytes, const struct port_driver *driver, const struct port_config *config,
		  struct fault *fault)
{
	struct port *port = calloc(1, bytes);
	char *name = strdup(config->name);

	if (!port || !name) {
		free(port);
		free(name);
		fault_set(fault, "%s: out of memory", config->name);
		return NULL;
	}
	port->driver = driver;
	port->name = name;
	port->wait_fd = -1;
	return port;
}

void port_free(struct port *port)
{
	free(port->name);
	free(port);
}

void port_report(const struct port *port, const struct port_counts *counts,
		 struct port_status *status)
{
	*status = (struct port_status){
		.max_frame_bytes = port->max_frame_bytes,
		.dot1q_bytes = port->dot1q_bytes,
		.rx_frames = counts->rx_frames,
		.rx_missed = counts->rx_missed,
		.rx_no_buffer = counts->rx_no_buffer,
		.rx_errors = counts->rx_errors,
		.tx_frames = counts->tx_frames,
		.tx_errors = counts->tx_errors,
	};
}

struct port *port_open(const struct port_config *config, struct fault *fault)
{
	switch (config->kind) {
	case PORT_MEMORY:
		return port_memory_open(config, fault);
	case PORT_PCAP:
		return port_pcap_open(config, fault);
	case PORT_MEMIF:
		return port_memif_open(config, fault);
	case PORT_IFACE:
		return port_iface_open(config, fault);
	default:
		return port_ethdev_open(config, fault);
	}
}

void ports_begin(struct port **ports, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ports[i]->driver->begin)
			ports[i]->driver->begin(ports[i]);
}

bool ports_close(struct port **ports, size_t count)
{
	/* Without this list the pools just stay until EAL stops. */
	struct rte_mempool **pools = calloc(count + 1, sizeof(*pools));
	bool whole = true;

	for (size_t i = 0; i < count; i++) {
		if (!ports[i])
			continue;
		if (pools)
			pools[i] = ports[i]->pool;
		whole &= ports[i]->driver->close(ports[i]);
	}
	for (size_t i = 0; pools && i < count; i++)
		rte_mempool_free(pools[i]);
	free((void *)pools);
	return whole;
}
