/* Finds a NIC among DPDK's ports, and sets it to pass every frame, as a wire would. */
#ifndef MACSECD_DATAPLANE_PORT_PCI_NIC_H
#define MACSECD_DATAPLANE_PORT_PCI_NIC_H

#include "src/dataplane/port/ethdev.h"

/** Sets ethdev->id to the port that its config names. @return That port's device, or NULL. */
struct rte_device *nic_find(struct ethdev_port *ethdev, struct fault *fault);

/** Configures and starts a stopped NIC, also after a reset. The workers are still shut out. */
bool nic_start(struct ethdev_port *ethdev, struct fault *fault);

#endif
