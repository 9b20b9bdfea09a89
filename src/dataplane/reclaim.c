/*
 * The one deferred free, for wirings, links and policies. Each passes three stages:
 *
 * 1. Every worker must finish the round that it was in, which DPDK's RCU tells. From then on none
 *    can begin a burst with what was replaced.
 * 2. A burst keeps its link and policy after the worker that pulled it has moved on. So every burst
 *    that had been pulled by then must be committed. This ends the grace period: the old policy can
 *    no longer take a PN or move a replay window.
 * 3. A parked burst still needs them in order to be counted, and a crypto device that has stopped
 *    still has its sessions. So each thing is asked whether it is in use, and holds up no other.
 */
#include "src/common/clock.h"
#include "src/dataplane/internal.h"

enum {
	/* Key agreement shares this work and its lock, and must keep time. */
	MOST_MS_AT_ONCE = 5
};

void dataplane_retire(struct dataplane *dataplane, struct retired *retired)
{
	retired->next = dataplane->reclaim.queued;
	while (!atomic_compare_exchange_weak(&dataplane->reclaim.queued, &retired->next, retired))
		continue;
}

uint64_t dataplane_grace_begin(struct dataplane *dataplane)
{
	struct reclaim *reclaim = &dataplane->reclaim;

	/* One that is under way began too early to count. */
	pthread_mutex_lock(&dataplane->lock);
	const uint64_t grace = reclaim->graces_wanted = reclaim->graces_begun + 1;

	pthread_mutex_unlock(&dataplane->lock);
	return grace;
}

bool dataplane_grace_is_over(const struct dataplane *dataplane, uint64_t grace)
{
	return dataplane->reclaim.graces_ended >= grace;
}

static bool workers_have_moved_on(struct dataplane *dataplane)
{
	struct reclaim *reclaim = &dataplane->reclaim;

	if (!reclaim->readers_left &&
	    !rte_rcu_qsbr_check(dataplane->readers, reclaim->token, false))
		return false;

	const struct wiring *wiring = dataplane->wiring;
	bool committed = true;

	for (size_t i = 0; i < wiring->port_count; i++) {
		struct port_handle *port = wiring->ports[i].port;

		if (!reclaim->readers_left)
			port->grace_mark = port->ingress.pulled;
		/* In this order, since a burst is parked before it leaves the ring. */
		committed = committed && port->ingress.released >= port->grace_mark &&
			    port->ingress.first_uncommitted >= port->grace_mark;
	}
	reclaim->readers_left = true;
	return committed;
}

static void push(struct retired **list, struct retired *retired)
{
	retired->next = *list;
	*list = retired;
}

static void move_all(struct retired **from, struct retired **to)
{
	for (struct retired *retired; (retired = *from);) {
		*from = retired->next;
		push(to, retired);
	}
}

static void advance_grace(struct dataplane *dataplane)
{
	struct reclaim *reclaim = &dataplane->reclaim;

	if (reclaim->graces_begun == reclaim->graces_ended) {
		if (!reclaim->queued && reclaim->graces_wanted <= reclaim->graces_begun)
			return;
		reclaim->in_grace = atomic_exchange(&reclaim->queued, NULL);
		reclaim->token = rte_rcu_qsbr_start(dataplane->readers);
		reclaim->readers_left = false;
		reclaim->graces_begun++;
	}
	if (!workers_have_moved_on(dataplane))
		return;
	move_all(&reclaim->in_grace, &reclaim->due);
	reclaim->graces_ended++;
}

static void free_what_is_due(struct dataplane *dataplane)
{
	const uint64_t deadline_ms = clock_ms() + MOST_MS_AT_ONCE;
	struct reclaim *reclaim = &dataplane->reclaim;
	bool freed = false;

	move_all(&reclaim->in_use, &reclaim->due);
	for (struct retired *retired; (retired = reclaim->due) && clock_ms() < deadline_ms;) {
		reclaim->due = retired->next;
		if (retired->try_free(retired))
			freed = true;
		else
			push(&reclaim->in_use, retired);
	}
	if (freed)
		dataplane->wipes++;
}

bool dataplane_reclaim(struct dataplane *dataplane)
{
	struct reclaim *reclaim = &dataplane->reclaim;

	pthread_mutex_lock(&dataplane->lock);
	advance_grace(dataplane);
	free_what_is_due(dataplane);

	bool all = !reclaim->due && !reclaim->in_use;

	pthread_mutex_unlock(&dataplane->lock);
	return all;
}
