/* The parts of a data plane, for the files that build and steer it. */
#ifndef MACSECD_DATAPLANE_INTERNAL_H
#define MACSECD_DATAPLANE_INTERNAL_H

#include <stdlib.h>

#include <rte_rcu_qsbr.h>

#include "src/dataplane/ingress.h"

/** A port as the workers see it. */
struct port_handle {
	struct ingress ingress;
	struct egress egress;
	bool secure;

	/* Under the data plane's lock. */
	uint64_t grace_mark; /**< The bursts pulled before the present grace period. */
	struct port_progress {
		uint64_t pulled;
		uint64_t finished;
		uint64_t no_buffer;
	} seen;              /**< At the last check of progress. */
	size_t wiring_index; /**< Only while wiring_create() runs. */
};

/** The ports that workers poll, and the links on each. */
struct wiring {
	struct retired retired;
	struct classifier_entry *entries; /**< Of all the classifiers, */
	uint16_t *slots;                  /**< and likewise. */
	size_t link_count;
	size_t port_count;
	struct wired_port {
		struct port_handle *port;
		struct classifier classifier;
		const struct port_handle *last_exit; /**< Of the last link that was added. */
	} ports[];
};

/** Things on their way to being freed. All but the first list are under the data plane's lock. */
struct reclaim {
	_Atomic(struct retired *) queued; /**< Retired since the present grace period began. */
	struct retired *in_grace;
	struct retired *due;    /**< Past their grace period. */
	struct retired *in_use; /**< Likewise, but a parked burst or a device has them. */
	uint64_t token;
	bool readers_left;
	/* Grace periods, counted from the start. */
	uint64_t graces_wanted;
	uint64_t graces_begun;
	_Atomic uint64_t graces_ended;
};

struct dataplane {
	/* What workers read. */
	_Atomic(struct wiring *) wiring;
	struct offload_device *crypto_devices; /**< A list, which is complete when they start. */
	struct ingress_orders orders;
	struct rte_rcu_qsbr *readers;
	atomic_uint wipes; /**< Rises when keys have been freed, whose traces must go too. */
	int wake_fd;       /**< An eventfd that ends their sleep. */
	bool idle_sleep;
	struct arrivals mkpdu_arrivals;
	struct arrivals probe_arrivals;

	size_t worker_count;
	struct worker *workers;
	bool started;
	atomic_size_t link_count;

	/** Never taken by a worker. While it is held, nothing retired is freed. */
	pthread_mutex_t lock;
	struct reclaim reclaim;
};

/** Has @p retired freed once no worker can be using it. Any thread but a worker. */
void dataplane_retire(struct dataplane *dataplane, struct retired *retired);

/** Zeroed memory that starts on a cache line, or NULL. Release it with free(). */
static inline void *allocate_lines(size_t bytes)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(bytes));

	return memory ? memset(memory, 0, bytes) : NULL;
}

#endif
