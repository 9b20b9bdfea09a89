/* A thread that polls every ingress. While there are frames it never blocks, allocates or logs. */
#ifndef MACSECD_DATAPLANE_WORKER_H
#define MACSECD_DATAPLANE_WORKER_H

#include <poll.h>
#include <pthread.h>

#include <rte_rcu_qsbr.h>

#include "src/dataplane/ingress.h"

/** What all workers share. Each port has an ingress and an egress, at its own index. */
struct shared_state {
	size_t port_count;
	struct ingress *ingresses;
	struct egress *egresses;
	struct offload_device *crypto_devices; /**< A list, usually empty. */
	struct ingress_orders orders;
	struct rte_rcu_qsbr *readers;
	atomic_uint retirements; /**< Rises when keys have been freed, whose traces must go too. */
	int wake_fd;             /**< An eventfd that ends their sleep. */
	bool idle_sleep;
};

struct worker {
	_Alignas(RTE_CACHE_LINE_SIZE) struct shared_state *shared;
	unsigned int index;
	int cpu; /**< -1 for any. */
	pthread_t thread;
	bool running;
	struct macsec_scratch *scratch;
	struct pollfd *wait_fds;

	uint64_t rounds; /**< Read this and the next with shared_read(). */
	uint64_t busy_cycles;
	uint64_t rounds_seen; /**< Control's. */
};

/** Checks that a worker whose shared, index and cpu are set will be able to run. */
bool worker_prepare(struct worker *worker, struct fault *fault);

bool worker_start(struct worker *worker, struct fault *fault);

/** Waits until the worker has obeyed the order to stop, and frees what it had. */
void worker_join(struct worker *worker);

#endif
