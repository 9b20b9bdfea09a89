/* What a PCI device needs of the host, checked ahead of EAL, whose own messages name no fix. */
#ifndef MACSECD_DATAPLANE_PORT_PCI_H
#define MACSECD_DATAPLANE_PORT_PCI_H

#include <stddef.h>

#include "src/common/fault.h"

struct pci_name {
	char text[24];
};

/** DPDK's name for @p device, an address with optional ",arguments". False if it is not one. */
bool pci_name(const char *device, struct pci_name *name);

/** Whether the device exists, and has a kernel driver that lets DPDK use it. */
bool pci_check_driver(const struct pci_name *name, struct fault *fault);

/** Whether the device is a virtual function of another in this machine. */
bool pci_has_parent(const struct pci_name *name);

/** Whether @p bytes of hugepages are free. */
bool pci_check_hugepages(size_t bytes, struct fault *fault);

#endif
