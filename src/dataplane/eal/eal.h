/* DPDK's environment, derived from the site file. */
#ifndef MACSECD_DATAPLANE_EAL_EAL_H
#define MACSECD_DATAPLANE_EAL_EAL_H

#include "src/common/fault.h"
#include "src/config/config.h"

/**
 * Starts EAL, once in a process, with only the PCI devices that @p config names and with memory
 * for its ports. The caller keeps its CPU affinity. There are no worker lcores: workers are
 * threads that call rte_thread_register().
 */
bool eal_start(const struct config *config, struct fault *fault);

/** Call it once every port is closed. It frees the pools that they left. */
void eal_stop(void);

/** Whether devices are given physical addresses, as without an IOMMU. */
bool eal_uses_physical_addresses(void);

#endif
