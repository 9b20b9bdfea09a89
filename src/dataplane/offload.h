/*
 * Crypto offload, as control sees it. Free of DPDK.
 *
 * The CPU keeps every key too, and takes whatever the device cannot: short frames, shapes that it
 * has no session for, and frames that find its queue full. So offload never drops a frame.
 */
#ifndef MACSECD_DATAPLANE_OFFLOAD_H
#define MACSECD_DATAPLANE_OFFLOAD_H

#include "src/dataplane/dataplane.h"

/** Of both directions. */
struct offload_counts {
	uint64_t device_frames;
	uint64_t queue_full_frames; /**< Meant for the device, and done by the CPU. */
};

/**
 * Gives the link's device the keys of policy->secy, which was filled with copies_keys set. Call it
 * before publishing @p policy. @return false if the CPU must stand in for some of the keys.
 */
bool offload_load(struct dataplane *dataplane, size_t link, struct link_policy *policy);

/** Wipes those keys, if there are any, once no worker has @p policy. The SecY must still exist. */
void offload_unload(struct link_policy *policy);

struct offload_counts offload_counts(const struct dataplane *dataplane, size_t link);

#endif
