/*
 * A NIC with the habits of real drivers. It is DPDK's null device underneath, and the linker sends
 * the calls that matter here instead.
 */
#ifndef MACSECD_TESTS_STAND_IN_NIC_H
#define MACSECD_TESTS_STAND_IN_NIC_H

#include <rte_ethdev.h>

#include "tests/unit/dataplane/port_lab.h"

#define NIC_ADDRESS "ffff:03:00.0"   /* No machine has this, so sysfs knows nothing of it. */
#define NIC_DEVICE_NAME "FFFF:3:0.0" /* As an allow-list may spell it. */

/** One port of the device. A test sets the first group, and reads the second. */
struct nic {
	const char *driver;
	unsigned int if_index;
	bool bears_device_name;
	bool untrusted;
	bool has_no_link_control;
	atomic_int reset_result;
	atomic_bool unplugged_cable;
	atomic_bool slow; /**< Statistics and resets do not return until this is cleared. */
	atomic_uint missed;

	uint16_t id;
	atomic_bool started, closed, link_up, promiscuous, all_multicast, flow_control;
	atomic_bool reports_removal;
	atomic_bool waiting; /**< A call is held up by slow. */
	atomic_uint mtu, rx_descriptors, tx_descriptors;
	atomic_uint resets, statistics_calls;

	rte_eth_dev_cb_fn callbacks[RTE_ETH_EVENT_MAX];
	void *contexts[RTE_ETH_EVENT_MAX];
};

extern atomic_bool nic_device_released;
extern bool nic_eal_cleaned_up;

/** Adds a port to the device. */
struct nic *nic_add(void);

/** For cmocka: takes the device away, and empties the log. */
int nic_tear_down(void **state);

void nic_raise(struct nic *nic, enum rte_eth_event_type event);

/** Whether a line of the log holds @p words. */
bool nic_logged(const char *words);

#endif
