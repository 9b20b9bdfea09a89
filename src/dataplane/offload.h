/*
 * Crypto offload, as a link sees it. Free of DPDK; cryptodev/ implements it.
 *
 * The CPU keeps every key too, and takes whatever the device cannot: short frames, shapes that it
 * has no session for, and frames that find its queue full or find it stuck.
 */
#ifndef MACSECD_DATAPLANE_OFFLOAD_H
#define MACSECD_DATAPLANE_OFFLOAD_H

#include "src/dataplane/dataplane.h"

struct offload_device;

/** Of both directions. */
struct offload_counts {
	uint64_t device_frames;
	uint64_t queue_full_frames; /**< Meant for the device, and done by the CPU. */
};

/**
 * The device that @p link names, if it suits the link. Until the workers start, one that is not
 * open yet is opened. It stays open for as long as the data plane lasts.
 */
struct offload_device *offload_open(struct dataplane *dataplane, const struct link_config *link,
				    struct fault *fault);

/**
 * Gives the device the keys of policy->secy, which keeps copies, for frames from @p min_bytes up.
 * Call it before publishing @p policy. @return false if the CPU must stand in for some keys.
 */
bool offload_load(struct offload_device *device, uint32_t min_bytes, struct link_policy *policy);

/** Whether a device that is stuck still has frames under the keys of @p policy. */
bool offload_is_in_use(const struct link_policy *policy);

/** Wipes those keys, if there are any, once nothing uses them. The SecY must still exist. */
void offload_unload(struct link_policy *policy);

struct offload_counts offload_counts(const struct link_handle *link);

#endif
