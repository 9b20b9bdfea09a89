#include "src/link/reclaim.h"

#include <stdlib.h>
#include <unistd.h>

#include "src/common/clock.h"
#include "src/dataplane/offload.h"

enum {
	WAIT_MS = 1000,
	NAP_US = 50
};

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	offload_unload(&policy->published);
	macsec_secy_destroy(policy->published.secy);
	free(policy);
}

void reclaim_add(struct reclaim *reclaim, struct policy *policy)
{
	policy->next_retired = reclaim->queued;
	reclaim->queued = policy;
}

bool reclaim_poll(struct reclaim *reclaim, struct dataplane *dataplane)
{
	while (reclaim->in_grace || reclaim->queued) {
		if (!reclaim->in_grace) {
			reclaim->in_grace = reclaim->queued;
			reclaim->queued = NULL;
			dataplane_grace_begin(dataplane, &reclaim->grace);
		}
		if (!dataplane_grace_over(dataplane, &reclaim->grace))
			return false;
		while (reclaim->in_grace) {
			struct policy *policy = reclaim->in_grace;

			reclaim->in_grace = policy->next_retired;
			policy_free(policy);
		}
		dataplane_wipe_workers(dataplane);
	}
	return true;
}

/* It sleeps rather than spins, since the worker that it waits for may share its CPU. */
bool reclaim_wait(struct reclaim *reclaim, struct dataplane *dataplane)
{
	uint64_t deadline = clock_ms() + WAIT_MS;

	while (!reclaim_poll(reclaim, dataplane)) {
		if (clock_ms() > deadline)
			return false;
		usleep(NAP_US);
	}
	return true;
}
