/* What DPDK says has befallen a NIC. Its interrupt thread only notes that here, and returns. */
#ifndef MACSECD_DATAPLANE_PORT_PCI_EVENTS_H
#define MACSECD_DATAPLANE_PORT_PCI_EVENTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <rte_dev.h>

struct pci_events {
	atomic_bool needs_reset;
	atomic_bool removed;
	uint16_t id;
	const char *device_name;
};

/** Listens for the port @p id of @p device. @return false for want of memory. */
bool pci_events_listen(struct pci_events *events, uint16_t id, const struct rte_device *device);

/** Call it while the port and its device exist. DPDK then no longer writes to @p events. */
void pci_events_end(struct pci_events *events);

#endif
