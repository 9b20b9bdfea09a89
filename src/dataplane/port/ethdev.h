/* A DPDK device as a port. ethdev.c moves its frames; vdev.c knows the virtual kinds. */
#ifndef MACSECD_DATAPLANE_PORT_ETHDEV_H
#define MACSECD_DATAPLANE_PORT_ETHDEV_H

#include <rte_ethdev.h>

#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/gate.h"
#include "src/dataplane/port/netdev.h"

struct ethdev_port {
	struct port port;
	struct port_config config; /**< With strings of its own. */
	char device_name[RTE_ETH_NAME_MAX_LEN];

	/* Both are open while the device runs. */
	struct gate rx_gate;
	struct gate tx_gate;
	uint16_t id;
	struct rte_mempool *device_pool; /**< Only for AF_XDP: see vdev_receive_pool(). */
	atomic_uint frame_room;
	atomic_uint device_mtu;
	bool shares_netdev; /**< The kernel uses the interface too, with its offloads. */
	atomic_bool saw_unfinished;

	/* Only for the thread that refreshes. */
	bool attached;
	bool held_down;
	bool logged_unfinished;
	struct rte_ether_addr address;
	struct netdev netdev; /**< Its name is empty unless there is a kernel interface. */
	int attached_index;
	uint64_t next_attempt_ms;
	struct rte_eth_stats seen;  /**< What the device last reported. */
	struct rte_eth_stats total; /**< Over every device that the port has had. */
};

/** Makes the virtual device, and sets device_name. */
bool vdev_create(struct ethdev_port *ethdev, struct fault *fault);

/** The pool for the device's receive queue, or NULL for want of memory. */
struct rte_mempool *vdev_receive_pool(struct ethdev_port *ethdev);

/** The MTU that the device can carry, given the one that it was @p configured with. */
uint32_t vdev_mtu(const struct ethdev_port *ethdev, uint32_t configured);

/** Finds the kernel interface behind a started device, if it has one. */
bool vdev_started(struct ethdev_port *ethdev, struct fault *fault);

/** Whether the device is of no more use, so that only a new one can fix the port. */
bool vdev_is_lost(const struct ethdev_port *ethdev);

/** Whether a new device has a chance. */
bool vdev_may_return(const struct ethdev_port *ethdev);

/** Unlike taking the interface down, this keeps the host's routes. */
bool vdev_set_tap_carrier(const struct ethdev_port *ethdev, bool up);

/** Removes a closed device. */
void vdev_destroy(struct ethdev_port *ethdev);

#endif
