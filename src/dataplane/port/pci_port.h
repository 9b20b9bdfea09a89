/* What the pci ports leave behind when they have closed. */
#ifndef MACSECD_DATAPLANE_PORT_PCI_PORT_H
#define MACSECD_DATAPLANE_PORT_PCI_PORT_H

#include <stdbool.h>

/** Whether one was held down. Its device is only stopped: closing it could bring its link up. */
bool pci_port_any_left_down(void);

#endif
