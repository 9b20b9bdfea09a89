/* A thread that polls every port. While there are frames it never blocks, allocates or logs. */
#ifndef MACSECD_DATAPLANE_WORKER_H
#define MACSECD_DATAPLANE_WORKER_H

#include <poll.h>
#include <pthread.h>

#include <rte_common.h>

#include "src/common/fault.h"

struct worker {
	_Alignas(RTE_CACHE_LINE_SIZE) struct dataplane *dataplane;
	unsigned int index;
	int cpu; /**< -1 for any. */
	pthread_t thread;
	bool running;
	struct macsec_scratch *scratch;
	struct pollfd *wait_fds;

	uint64_t rounds; /**< Read this and the next with shared_read(). */
	uint64_t busy_cycles;
	uint64_t rounds_seen; /**< As of the last check of progress. */
};

/** Checks that a worker whose data plane, index and cpu are set will be able to run. */
bool worker_prepare(struct worker *worker, struct fault *fault);

bool worker_start(struct worker *worker, struct fault *fault);

/** Waits until the worker has obeyed the order to stop, and frees what it had. */
void worker_join(struct worker *worker);

#endif
