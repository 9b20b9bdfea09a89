/* What any DPDK device has as a port, whatever its kind: a kernel interface, and counters. */
#include "src/dataplane/port/ethdev.h"

#include <stdlib.h>

#include "src/dataplane/port/pool.h"

pthread_mutex_t ethdev_hotplug_lock = PTHREAD_MUTEX_INITIALIZER;

struct port *port_ethdev_open(const struct port_config *config, struct fault *fault)
{
	return config->kind == PORT_PCI ? port_pci_open(config, fault)
					: port_vdev_open(config, fault);
}

void *ethdev_create(size_t bytes, const struct port_driver *driver,
		    const struct port_config *config, struct fault *fault)
{
	struct ethdev_port *ethdev = port_create(bytes, driver, config, fault);

	if (!ethdev)
		return NULL;
	ethdev->config = *config;
	ethdev->config.name = ethdev->port.name;
	ethdev->config.device = strdup(config->device);
	/* Some drivers cut a long frame to their buffer's size, and pass it on as if whole. */
	ethdev->frame_room =
		config->kind == PORT_VDEV ? port_longest_frame(config) : port_frame_room(config);
	if (ethdev->config.device)
		return ethdev;
	fault_set(fault, "out of memory");
	ethdev_free(ethdev);
	return NULL;
}

void ethdev_free(struct ethdev_port *ethdev)
{
	free(ethdev->config.device);
	port_free(&ethdev->port);
}

bool ethdev_find_netdev(struct ethdev_port *ethdev, struct fault *fault)
{
	struct rte_eth_dev_info info;
	char name[IF_NAMESIZE];

	if (ethdev_has_netdev(ethdev) || rte_eth_dev_info_get(ethdev->id, &info) != 0 ||
	    !if_indextoname(info.if_index, name))
		return true;
	return netdev_open(&ethdev->netdev, name, ethdev->config.secure, fault);
}

/* A count that has fallen has begun again from zero. */
static void add_growth(atomic_uint_least64_t *total, uint64_t before, uint64_t now)
{
	port_count(total, now >= before ? now - before : now);
}

void ethdev_read_counters(struct ethdev_port *ethdev)
{
	struct rte_eth_stats *seen = &ethdev->counters.seen;
	struct port_counts *total = &ethdev->counters.total;
	struct rte_eth_stats now;

	if (rte_eth_stats_get(ethdev->id, &now) != 0)
		return;
	add_growth(&total->rx_missed, seen->imissed, now.imissed);
	add_growth(&total->rx_errors, seen->ierrors, now.ierrors);
	add_growth(&total->rx_no_buffer, seen->rx_nombuf, now.rx_nombuf);
	/* These two count the frames that they did not take, which the link has counted. */
	if (ethdev->config.kind != PORT_TAP && ethdev->config.kind != PORT_XDP)
		add_growth(&total->tx_errors, seen->oerrors, now.oerrors);
	*seen = now;
}

void ethdev_report(const struct ethdev_port *ethdev, struct port_status *found)
{
	const struct port_counts *total = &ethdev->counters.total;

	memcpy(found->address, &ethdev->address, sizeof(found->address));
	found->rx_missed = total->rx_missed;
	found->rx_no_buffer = total->rx_no_buffer;
	found->rx_errors = total->rx_errors;
	found->tx_errors = total->tx_errors;
}
