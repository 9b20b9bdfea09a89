/* Sets a DPDK device up for its links: MTU, buffers and queues. Starts and stops it. */
#include <rte_errno.h>

#include "src/common/log.h"
#include "src/dataplane/port/ethdev.h"
#include "src/dataplane/port/pool.h"
#include "src/dataplane/port/vdev.h"

static bool succeeded(const struct ethdev_port *ethdev, int result, const char *step,
		      struct fault *fault)
{
	return result == 0 || fault_set(fault, "%s: cannot %s: %s", ethdev->port.name, step,
					rte_strerror(-result));
}

/* As ethdev reckons it: the driver's own figure, or else what its longest frame leaves. */
static uint32_t largest_mtu(const struct rte_eth_dev_info *info)
{
	if (info->max_mtu != UINT16_MAX && info->max_rx_pktlen > info->max_mtu)
		return info->max_mtu;
	return RTE_MIN(info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN,
		       (uint32_t)info->max_mtu);
}

/* Tags count towards the MTU that we ask for, since not every NIC allows for them. */
static bool configure(struct ethdev_port *ethdev, struct fault *fault)
{
	uint32_t wanted = port_longest_frame(&ethdev->config) - RTE_ETHER_HDR_LEN;
	struct rte_eth_conf settings = {.intr_conf.rxq = ethdev->config.kind == PORT_TAP};
	struct rte_eth_dev_info info;

	if (!succeeded(ethdev, rte_eth_dev_info_get(ethdev->id, &info), "query the device", fault))
		return false;
	/* A driver that can report its device's removal does so only if it is asked to. */
	settings.intr_conf.rmv =
		ethdev->config.kind == PORT_PCI && (*info.dev_flags & RTE_ETH_DEV_INTR_RMV);
	/* A tap's MTU here is only a bound on what it sends, so leave room for a reload. */
	if (ethdev->config.kind == PORT_TAP)
		wanted = ethdev->frame_room - RTE_ETHER_HDR_LEN;
	settings.rxmode.mtu = RTE_MIN(RTE_MAX(wanted, (uint32_t)RTE_ETHER_MTU), largest_mtu(&info));
	ethdev->device_mtu = vdev_mtu(ethdev, settings.rxmode.mtu);
	return succeeded(ethdev, rte_eth_dev_configure(ethdev->id, 1, 1, &settings),
			 "configure the device", fault);
}

static bool set_up_queues(struct ethdev_port *ethdev, struct fault *fault)
{
	int socket = rte_eth_dev_socket_id(ethdev->id);
	uint16_t rx_count = port_rx_descriptors(&ethdev->config);
	uint16_t tx_count = port_tx_descriptors(&ethdev->config);
	struct rte_mempool *pool;

	if (!ethdev->port.pool &&
	    !port_pool_create(&ethdev->port, &ethdev->config,
			      rte_eal_has_hugepages() ? socket : SOCKET_ID_ANY, fault))
		return false;
	pool = vdev_receive_pool(ethdev);
	if (!succeeded(ethdev, pool ? 0 : -ENOMEM, "allocate buffers", fault) ||
	    !succeeded(ethdev, rte_eth_dev_adjust_nb_rx_tx_desc(ethdev->id, &rx_count, &tx_count),
		       "size the queues", fault))
		return false;
	if (rx_count < ethdev->config.descriptors && tx_count < ethdev->config.descriptors)
		log_warning("%s takes only %u descriptors to receive and %u to send; lower "
			    "descriptors, which saves buffers",
			    ethdev->port.name, rx_count, tx_count);
	return succeeded(ethdev,
			 rte_eth_rx_queue_setup(ethdev->id, 0, rx_count, socket, NULL, pool),
			 "set up the receive queue", fault) &&
	       succeeded(ethdev, rte_eth_tx_queue_setup(ethdev->id, 0, tx_count, socket, NULL),
			 "set up the transmit queue", fault);
}

bool ethdev_configure(struct ethdev_port *ethdev, struct fault *fault)
{
	return configure(ethdev, fault) && set_up_queues(ethdev, fault);
}

bool ethdev_start(struct ethdev_port *ethdev, struct fault *fault)
{
	return succeeded(ethdev, rte_eth_dev_start(ethdev->id), "start the device", fault);
}

void ethdev_admit_workers(struct ethdev_port *ethdev)
{
	gate_open(&ethdev->rx_gate);
	gate_open(&ethdev->tx_gate);
}

void ethdev_stop(struct ethdev_port *ethdev)
{
	gate_close(&ethdev->rx_gate);
	gate_close(&ethdev->tx_gate);
	rte_eth_dev_stop(ethdev->id);
}

static uint32_t untagged_mtu(const struct port_config *config)
{
	return config->clear_mtu + (config->secure ? PORT_MACSEC_BYTES : 0);
}

/* A device takes a new MTU or new buffers only while it is stopped, which would lose frames. */
bool ethdev_can_grow(const struct port *port, const struct port_config *config)
{
	const struct ethdev_port *ethdev = (const struct ethdev_port *)port;
	/* A tap is at its limit already, so a restart would make no more room for tags. */
	uint32_t needed = config->kind == PORT_TAP ? untagged_mtu(config)
						   : port_longest_frame(config) - RTE_ETHER_HDR_LEN;

	return needed <= ethdev->device_mtu &&
	       port_longest_frame(config) <= port_pool_room(port->pool);
}

bool ethdev_grow(struct port *port, const struct port_config *config, struct fault *fault)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;

	(void)fault;
	if (ethdev->frame_room < port_longest_frame(config))
		ethdev->frame_room = port_longest_frame(config);
	return true;
}

void ethdev_warn_of_mtu(const struct ethdev_port *ethdev)
{
	uint32_t needed = untagged_mtu(&ethdev->config);

	if (ethdev->device_mtu < needed)
		log_warning(
			"%s is limited to MTU %u, and needs %u; lower the link's mtu, or use an "
			"iface port",
			ethdev->port.name, ethdev->device_mtu, needed);
}
