/*
 * What the ports on DPDK's Ethernet devices share. pci_port.c drives a NIC with it, and
 * vdev_port.c a virtual device.
 */
#ifndef MACSECD_DATAPLANE_PORT_ETHDEV_H
#define MACSECD_DATAPLANE_PORT_ETHDEV_H

#include <pthread.h>

#include <rte_ethdev.h>

#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/gate.h"
#include "src/dataplane/port/netdev.h"

enum {
	ETHDEV_COUNTERS_MS = 100, /**< Between readings of a device's statistics. */
	ETHDEV_RETRY_MS = 2000,   /**< Between attempts to bring a device back. */
};

/** One thread at a time reads the device's statistics, and any may read the totals. */
struct ethdev_counters {
	struct rte_eth_stats seen; /**< What the device last reported. */
	struct port_counts total;  /**< Over every device that the port has had, and every reset. */
};

/** The first member of each kind's own struct. */
struct ethdev_port {
	struct port port;
	struct port_config config; /**< With strings of its own. */

	/* Both are open while the device runs. */
	struct gate rx_gate;
	struct gate tx_gate;
	uint16_t id;
	atomic_uint frame_room;
	atomic_uint device_mtu;
	struct ethdev_counters counters;

	/* Only for the thread that refreshes. */
	bool held_down;
	struct rte_ether_addr address;
	struct netdev netdev; /**< Its name is empty unless there is a kernel interface. */

	/* Only for virtual devices. */
	char device_name[RTE_ETH_NAME_MAX_LEN];
	struct rte_mempool *device_pool; /**< Only for AF_XDP: see vdev_receive_pool(). */
	bool shares_netdev; /**< The kernel uses the interface too, with its offloads. */
	atomic_bool saw_unfinished;
	int attached_index;
};

static inline bool ethdev_has_netdev(const struct ethdev_port *ethdev)
{
	return ethdev->netdev.name[0];
}

/* ethdev.c */

/** EAL cannot add or remove two devices at once, as a reload and a port's recovery might ask. */
extern pthread_mutex_t ethdev_hotplug_lock;

/** As port_create(), for a struct that starts with struct ethdev_port. */
void *ethdev_create(size_t bytes, const struct port_driver *driver,
		    const struct port_config *config, struct fault *fault);

void ethdev_free(struct ethdev_port *ethdev);

/** Finds the kernel interface behind a started device, if it has one. */
bool ethdev_find_netdev(struct ethdev_port *ethdev, struct fault *fault);

/** Adds what the device has counted to the totals. With some drivers that takes seconds. */
void ethdev_read_counters(struct ethdev_port *ethdev);

/** Fills in the address and the totals, and asks the device nothing. */
void ethdev_report(const struct ethdev_port *ethdev, struct port_status *found);

/* ethdev_setup.c */

/** Gives a stopped device its MTU and queues, and the port a pool if it has none. */
bool ethdev_configure(struct ethdev_port *ethdev, struct fault *fault);

bool ethdev_start(struct ethdev_port *ethdev, struct fault *fault);

/** Lets frames move, once a started device is ready for them. */
void ethdev_admit_workers(struct ethdev_port *ethdev);

/** Shuts the workers out, and stops the device. */
void ethdev_stop(struct ethdev_port *ethdev);

/** Logs it if the device cannot carry its links' frames. */
void ethdev_warn_of_mtu(const struct ethdev_port *ethdev);

bool ethdev_can_grow(const struct port *port, const struct port_config *config);
bool ethdev_grow(struct port *port, const struct port_config *config, struct fault *fault);

/* ethdev_frames.c */

unsigned int ethdev_receive(struct port *port, struct rte_mbuf **mbufs);
struct port_sent ethdev_transmit(struct port *port, struct rte_mbuf **mbufs, unsigned int count);

#endif
