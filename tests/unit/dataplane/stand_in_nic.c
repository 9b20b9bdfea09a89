#include "tests/unit/dataplane/stand_in_nic.h"

#include <pthread.h>

#include <rte_dev.h>

#include "src/common/log.h"

/* Declares both of the linker's names for a function, and begins the one that stands in for it. */
#define STAND_IN(type, name, ...)                                                                  \
	typeof(name) __real_##name, __wrap_##name;                                                 \
	type __wrap_##name(__VA_ARGS__)

enum {
	MOST_PORTS = 2,
	MOST_DESCRIPTORS = 4096,
};

atomic_bool nic_device_released;
bool nic_eal_cleaned_up;

static struct nic nics[MOST_PORTS];
static unsigned int nic_count;
static uint32_t device; /* Only its address matters. */

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char log_text[8192];

static const char *const null_names[MOST_PORTS] = {"net_null0", "net_null1"};

struct nic *nic_add(void)
{
	struct nic *nic = &nics[nic_count];

	*nic = (struct nic){.driver = "net_ice", .mtu = RTE_ETHER_MTU};
	assert_int_equal(rte_eal_hotplug_add("vdev", null_names[nic_count], ""), 0);
	assert_int_equal(rte_eth_dev_get_port_by_name(null_names[nic_count], &nic->id), 0);
	nic_count++;
	return nic;
}

int nic_tear_down(void **state)
{
	(void)state;
	while (nic_count > 0)
		rte_eal_hotplug_remove("vdev", null_names[--nic_count]);
	nic_device_released = false;
	log_text[0] = '\0';
	return 0;
}

void nic_raise(struct nic *nic, enum rte_eth_event_type event)
{
	assert_non_null(nic->callbacks[event]);
	nic->callbacks[event](nic->id, event, nic->contexts[event], NULL);
}

bool nic_logged(const char *words)
{
	pthread_mutex_lock(&log_lock);

	const bool found = strstr(log_text, words);

	pthread_mutex_unlock(&log_lock);
	return found;
}

/* A real driver would crash on a call after it has closed. */
static struct nic *nic_of(uint16_t id)
{
	for (struct nic *nic = nics; nic < nics + nic_count; nic++)
		if (nic->id == id && !nic->closed)
			return nic;
	abort();
}

static void wait_while_slow(struct nic *nic)
{
	while (nic->slow) {
		nic->waiting = true;
		usleep(1000);
	}
	nic->waiting = false;
}

STAND_IN(void, log_event, int priority, const char *format, ...)
{
	va_list values;

	(void)priority;
	pthread_mutex_lock(&log_lock);
	va_start(values, format);
	vsnprintf(log_text + strlen(log_text), sizeof(log_text) - strlen(log_text), format, values);
	va_end(values);
	pthread_mutex_unlock(&log_lock);
}

STAND_IN(int, rte_eal_cleanup, void)
{
	nic_eal_cleaned_up = true;
	return __real_rte_eal_cleanup();
}

STAND_IN(const char *, rte_dev_name, const struct rte_device *which)
{
	return which == (void *)&device ? NIC_DEVICE_NAME : __real_rte_dev_name(which);
}

STAND_IN(int, rte_dev_remove, struct rte_device *which)
{
	nic_device_released = which == (void *)&device;
	return 0;
}

STAND_IN(uint16_t, rte_eth_find_next_of, uint16_t first, const struct rte_device *which)
{
	(void)which;
	return rte_eth_find_next(first);
}

STAND_IN(int, rte_eth_dev_get_port_by_name, const char *name, uint16_t *id)
{
	for (const struct nic *nic = nics; nic < nics + nic_count; nic++) {
		if (nic->bears_device_name && strcmp(name, NIC_DEVICE_NAME) == 0) {
			*id = nic->id;
			return 0;
		}
	}
	return __real_rte_eth_dev_get_port_by_name(name, id);
}

STAND_IN(int, rte_eth_dev_info_get, uint16_t id, struct rte_eth_dev_info *info)
{
	static const uint32_t flags = RTE_ETH_DEV_INTR_RMV;
	const int result = __real_rte_eth_dev_info_get(id, info);

	info->device = (void *)&device;
	info->driver_name = nic_of(id)->driver;
	info->if_index = nic_of(id)->if_index;
	info->dev_flags = &flags;
	return result;
}

STAND_IN(int, rte_eth_dev_callback_register, uint16_t id, enum rte_eth_event_type event,
	 rte_eth_dev_cb_fn callback, void *context)
{
	nic_of(id)->callbacks[event] = callback;
	nic_of(id)->contexts[event] = context;
	return __real_rte_eth_dev_callback_register(id, event, callback, context);
}

/* As ena, it ignores the MTU here. */
STAND_IN(int, rte_eth_dev_configure, uint16_t id, uint16_t rx, uint16_t tx,
	 const struct rte_eth_conf *settings)
{
	nic_of(id)->reports_removal = settings->intr_conf.rmv;
	return __real_rte_eth_dev_configure(id, rx, tx, &(struct rte_eth_conf){0});
}

/* As i40e, it takes an MTU only while it is stopped. */
STAND_IN(int, rte_eth_dev_set_mtu, uint16_t id, uint16_t mtu)
{
	if (nic_of(id)->started)
		return -EBUSY;
	nic_of(id)->mtu = mtu;
	return 0;
}

STAND_IN(int, rte_eth_dev_adjust_nb_rx_tx_desc, uint16_t id, uint16_t *rx, uint16_t *tx)
{
	nic_of(id)->rx_descriptors = *rx = RTE_MIN(*rx, (uint16_t)MOST_DESCRIPTORS);
	nic_of(id)->tx_descriptors = *tx = RTE_MIN(*tx, (uint16_t)MOST_DESCRIPTORS);
	return 0;
}

/* As igb, it turns flow control on. */
STAND_IN(int, rte_eth_dev_start, uint16_t id)
{
	struct nic *nic = nic_of(id);

	nic->started = nic->link_up = nic->flow_control = true;
	return __real_rte_eth_dev_start(id);
}

/* As ice, it puts the link back as it found it. */
STAND_IN(int, rte_eth_dev_stop, uint16_t id)
{
	nic_of(id)->started = false;
	nic_of(id)->link_up = true;
	return __real_rte_eth_dev_stop(id);
}

/* As igb, it resets the PHY. */
STAND_IN(int, rte_eth_dev_close, uint16_t id)
{
	nic_of(id)->link_up = true;
	nic_of(id)->closed = true;
	return __real_rte_eth_dev_close(id);
}

STAND_IN(int, rte_eth_dev_reset, uint16_t id)
{
	struct nic *nic = nic_of(id);
	const int result = nic->reset_result;

	wait_while_slow(nic);
	nic->promiscuous = nic->all_multicast = false;
	nic->mtu = RTE_ETHER_MTU;
	nic->missed = 0;
	nic->resets++;
	return result;
}

STAND_IN(int, rte_eth_promiscuous_enable, uint16_t id)
{
	nic_of(id)->promiscuous = !nic_of(id)->untrusted;
	return nic_of(id)->untrusted ? -EAGAIN : 0;
}

STAND_IN(int, rte_eth_allmulticast_enable, uint16_t id)
{
	nic_of(id)->all_multicast = true;
	return 0;
}

/* As igb, it shows none until the link has been negotiated. */
STAND_IN(int, rte_eth_dev_flow_ctrl_get, uint16_t id, struct rte_eth_fc_conf *settings)
{
	(void)id;
	*settings = (struct rte_eth_fc_conf){.mode = RTE_ETH_FC_NONE, .autoneg = 1};
	return 0;
}

STAND_IN(int, rte_eth_dev_flow_ctrl_set, uint16_t id, struct rte_eth_fc_conf *settings)
{
	if (!settings->autoneg)
		return -ENOTSUP;
	nic_of(id)->flow_control = settings->mode != RTE_ETH_FC_NONE;
	return 0;
}

static int set_link(struct nic *nic, bool up)
{
	if (nic->has_no_link_control)
		return -ENOTSUP;
	nic->link_up = up;
	return 0;
}

STAND_IN(int, rte_eth_dev_set_link_up, uint16_t id)
{
	return set_link(nic_of(id), true);
}

STAND_IN(int, rte_eth_dev_set_link_down, uint16_t id)
{
	return set_link(nic_of(id), false);
}

STAND_IN(int, rte_eth_link_get_nowait, uint16_t id, struct rte_eth_link *link)
{
	const struct nic *nic = nic_of(id);

	*link = (struct rte_eth_link){.link_status = nic->link_up && !nic->unplugged_cable};
	return 0;
}

STAND_IN(int, rte_eth_stats_get, uint16_t id, struct rte_eth_stats *counts)
{
	struct nic *nic = nic_of(id);

	nic->statistics_calls++;
	wait_while_slow(nic);
	*counts = (struct rte_eth_stats){.imissed = nic->missed};
	return 0;
}
