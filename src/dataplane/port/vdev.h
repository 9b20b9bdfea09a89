/* What DPDK's virtual devices need beyond the ethdev API: arguments, limits, and signs of death. */
#ifndef MACSECD_DATAPLANE_PORT_VDEV_H
#define MACSECD_DATAPLANE_PORT_VDEV_H

#include "src/dataplane/port/ethdev.h"

/** Makes the virtual device, and sets device_name. */
bool vdev_create(struct ethdev_port *ethdev, struct fault *fault);

/** The pool for the device's receive queue, or NULL for want of memory. */
struct rte_mempool *vdev_receive_pool(struct ethdev_port *ethdev);

/** The MTU that the device can carry, given the one that it was @p configured with. */
uint32_t vdev_mtu(const struct ethdev_port *ethdev, uint32_t configured);

/** Notes what a started device has in the kernel, by which its loss will show. */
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
