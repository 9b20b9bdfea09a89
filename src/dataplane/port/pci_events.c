#define ALLOW_EXPERIMENTAL_API /* In DPDK 22.11 there is no other way to hear from vfio-pci. */
#include "src/dataplane/port/pci_events.h"

#include <unistd.h>

#include <rte_ethdev.h>

static int on_driver_event(uint16_t id, enum rte_eth_event_type type, void *context, void *detail)
{
	struct pci_events *events = context;

	(void)id, (void)detail;
	if (type == RTE_ETH_EVENT_INTR_RESET)
		events->needs_reset = true;
	else
		events->removed = true;
	return 0;
}

/* Linux asks for a vfio-pci device back when it is unplugged or unbound, whatever its driver. */
static void on_bus_event(const char *device, enum rte_dev_event_type type, void *context)
{
	struct pci_events *events = context;

	(void)device;
	if (type == RTE_DEV_EVENT_REMOVE)
		events->removed = true;
}

bool pci_events_listen(struct pci_events *events, uint16_t id, const struct rte_device *device)
{
	events->id = id;
	events->device_name = rte_dev_name(device);
	return rte_eth_dev_callback_register(id, RTE_ETH_EVENT_INTR_RESET, on_driver_event,
					     events) == 0 &&
	       rte_eth_dev_callback_register(id, RTE_ETH_EVENT_INTR_RMV, on_driver_event, events) ==
		       0 &&
	       rte_dev_event_callback_register(events->device_name, on_bus_event, events) == 0;
}

static bool try_forget(struct pci_events *events, enum rte_eth_event_type type)
{
	return rte_eth_dev_callback_unregister(events->id, type, on_driver_event, events) !=
	       -EAGAIN;
}

void pci_events_end(struct pci_events *events)
{
	/* DPDK keeps a callback that is running, and says to try again. */
	while (!try_forget(events, RTE_ETH_EVENT_INTR_RESET) ||
	       !try_forget(events, RTE_ETH_EVENT_INTR_RMV) ||
	       rte_dev_event_callback_unregister(events->device_name, on_bus_event, events) ==
		       -EAGAIN)
		usleep(50);
}
