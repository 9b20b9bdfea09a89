/* Opens, adapts and closes ports of every kind. */
#include <stdlib.h>
#include <string.h>

#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/duty.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/memory.h"
#include "src/dataplane/port/pool.h"
#include "src/dataplane/port/watch.h"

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
	port->kind = config->kind;
	port->secure = config->secure;
	port->takes_any_mppdu = config->takes_any_mppdu;
	port->clear_mtu = config->clear_mtu;
	port->gro = config->gro;
	port->link_count = config->link_count;
	port->backlog_frames = port_backlog_frames(config);
	return port;
}

void port_free(struct port *port)
{
	port_pool_retire(port);
	free(port->name);
	free(port);
}

static struct port *open_driver(const struct port_config *config, struct fault *fault)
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
	case PORT_UDP:
		return port_udp_open(config, fault);
	default:
		return config->gro ? port_tap_open(config, fault) : port_ethdev_open(config, fault);
	}
}

struct port *port_open(const struct port_config *config, struct fault *fault)
{
	struct port *port;

	port_pools_sweep();
	if (!port_limits_take(config, fault))
		return NULL;
	port = open_driver(config, fault);
	if (port && watch_add(port, fault)) {
		watch_follow_probes(port, config->probe_ms);
		return port;
	}
	if (port)
		port->driver->close(port);
	port_limits_give_back(config->kind, config->name);
	return NULL;
}

void port_begin(struct port *port)
{
	if (port->driver->begin)
		port->driver->begin(port);
}

bool port_close(struct port *port)
{
	const bool was_last = watch_remove(port);
	/* Letting a held interface up again takes the rights that took it down. */
	const enum port_duty before = port_duty_take(PORT_DUTY_DEVICES);

	port_limits_give_back(port->kind, port->name);

	const bool whole = port->driver->close(port);

	port_duty_take(before);
	if (was_last)
		port_pools_free_whole();
	return whole;
}

bool port_can_open_later(const struct config *site, size_t index, struct fault *why)
{
	const struct port_config *config = &site->ports[index];

	if (!port_opens_later(config->kind))
		return fault_set(why, "opening %s", config->name);
	return port_limits_allow_later(site, index, why);
}

static bool can_serve(const struct port *port, const struct port_config *config, struct fault *why)
{
	if (config->secure != port->secure)
		return fault_set(why, "making %s a %s port", port->name,
				 config->secure ? "secure" : "clear");
	if (config->clear_mtu > port->clear_mtu && port->driver->can_grow &&
	    !port->driver->can_grow(port, config))
		return fault_set(why, "raising mtu to %u on %s", config->clear_mtu, port->name);
	return true;
}

bool port_can_adapt(const struct port *port, const struct config *site, size_t index,
		    struct fault *why)
{
	return can_serve(port, &site->ports[index], why) &&
	       (port_pool_can_feed(site, index) ||
		fault_set(why, "linking %s to more pci or vdev ports", port->name));
}

bool port_adapt(struct port *port, const struct port_config *config, struct fault *fault)
{
	struct port_config grown = *config;
	struct fault why;

	if (!can_serve(port, config, &why))
		return fault_set(fault, "%s needs a restart", why.text);
	watch_follow_probes(port, config->probe_ms);
	if (config->clear_mtu <= port->clear_mtu &&
	    config->takes_any_mppdu <= port->takes_any_mppdu)
		return true;
	grown.link_count = port->link_count; /* Its backlog stays as it is. */
	if (port->driver->grow && !port->driver->grow(port, &grown, fault))
		return false;
	port->takes_any_mppdu |= config->takes_any_mppdu;
	port->clear_mtu = RTE_MAX(port->clear_mtu, config->clear_mtu);
	return true;
}
