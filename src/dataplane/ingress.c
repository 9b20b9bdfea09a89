#include "src/dataplane/ingress.h"

#include <stdlib.h>

#include <rte_cycles.h>

enum {
	SLOTS_PER_WORKER = 4,
	SLOTS_FOR_DEVICE = 8, /* A crypto device is busy only with several bursts at once. */
	MAX_SLOTS = 32,
	LEASE_PATIENCE_MS = 50, /* A few writes to a slow disk. */
};
_Static_assert((MAX_SLOTS + 1) * MACSEC_BURST_MAX <= PORT_FRAMES_IN_FLIGHT, "pools are too small");

bool ingress_init(struct ingress *ingress, struct port *port, const struct direction *direction,
		  const struct ingress_orders *orders, unsigned int workers, bool offloads)
{
	/* A lone worker reuses one slot, which so stays in its cache. */
	uint32_t wanted = workers == 1 ? 1 : rte_align32pow2(workers * SLOTS_PER_WORKER);
	size_t slots =
		RTE_MIN(RTE_MAX(wanted, offloads ? SLOTS_FOR_DEVICE : 1U), (uint32_t)MAX_SLOTS);

	ingress->port = port;
	ingress->direction = direction;
	ingress->orders = orders;
	ingress->pulling.shared = ingress->committing.shared = workers > 1;
	ingress->slot_mask = slots - 1;
	ingress->slots = aligned_alloc(_Alignof(struct slot), slots * sizeof(struct slot));
	if (ingress->slots)
		memset(ingress->slots, 0, slots * sizeof(struct slot));
	return ingress->slots != NULL;
}

void ingress_clear(struct ingress *ingress)
{
	vlan_map_clear(&ingress->paths);
	free(ingress->slots);
}

/* A file can wait as long as it takes; a live port would only drop frames further up. */
static bool waits_without_limit(const struct ingress *ingress)
{
	return ingress->port->is_file && !ingress->orders->stopping;
}

static unsigned int receive(struct ingress *ingress, struct rte_mbuf **mbufs)
{
	struct port *port = ingress->port;

	if (ingress->orders->stopping || ingress->drained)
		return 0;

	unsigned int count = port->driver->receive(port, mbufs);

	if (count == 0 && port->ended)
		ingress->drained = true;
	return count;
}

static void hold(struct ingress *ingress, struct rte_mbuf *mbuf, struct path *path)
{
	ingress->held[ingress->held_count] = mbuf;
	ingress->held_paths[ingress->held_count++] = path;
}

/* Holds each frame of the burst for its path, and drops those that have none. */
static void sort_by_path(struct ingress *ingress, const struct burst *burst)
{
	for (unsigned int i = 0; i < burst->count; i++) {
		struct rte_mbuf *mbuf = burst->mbufs[i];
		struct path *path = vlan_map_find(
			&ingress->paths, rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len);

		if (path) {
			hold(ingress, mbuf, path);
		} else {
			rte_pktmbuf_free(mbuf);
			shared_add(&ingress->no_link, 1);
		}
	}
}

static bool must_wait_for_lease(const struct ingress *ingress, struct path *path,
				const struct link_policy *policy, unsigned int count)
{
	if (!ingress->direction->can_admit || ingress->direction->can_admit(policy, count)) {
		if (path->leaseless_since != 0)
			path->leaseless_since = 0;
		return false;
	}
	if (waits_without_limit(ingress))
		return ingress->orders->leases_expected;
	if (path->leaseless_since == 0)
		path->leaseless_since = rte_rdtsc();
	return rte_rdtsc() - path->leaseless_since < rte_get_tsc_hz() / 1000 * LEASE_PATIENCE_MS;
}

/* Moves the held frames that take the burst's path into it, and keeps the others in order. */
static void take_held(struct ingress *ingress, struct burst *burst)
{
	unsigned int count = ingress->held_count;

	burst->count = ingress->held_count = 0;
	for (unsigned int i = 0; i < count; i++) {
		if (ingress->held_paths[i] == burst->path)
			burst->mbufs[burst->count++] = ingress->held[i];
		else
			hold(ingress, ingress->held[i], ingress->held_paths[i]);
	}
}

static bool choose_path(struct ingress *ingress, struct burst *burst, struct path *path,
			unsigned int count)
{
	burst->path = path;
	burst->policy = path->link->policy;
	return !must_wait_for_lease(ingress, path, burst->policy, count);
}

/* @return INGRESS_WORKED if frames came or were taken, even if none is left in the burst. */
static enum ingress_state fill(struct ingress *ingress, struct burst *burst)
{
	if (ingress->held_count == 0) {
		burst->count = receive(ingress, burst->mbufs);
		if (burst->count == 0)
			return INGRESS_IDLE;
		/* On a port of one link the frames stay where they are, in this worker's cache. */
		if (ingress->paths.count == 0 &&
		    choose_path(ingress, burst, ingress->paths.untagged, burst->count))
			return INGRESS_WORKED;
		sort_by_path(ingress, burst);
	}
	burst->count = 0;
	if (ingress->held_count == 0)
		return INGRESS_WORKED;
	if (!choose_path(ingress, burst, ingress->held_paths[0], ingress->held_count))
		return INGRESS_WAITING;
	take_held(ingress, burst);
	return INGRESS_WORKED;
}

/* Runs in the turn to pull. Sets @p filled if there is a burst to transform. */
static enum ingress_state pull(struct ingress *ingress, struct slot **filled)
{
	uint64_t pulled = atomic_load_explicit(&ingress->pulled, memory_order_relaxed);
	struct slot *slot = &ingress->slots[pulled & ingress->slot_mask];

	if (pulled - ingress->committed > ingress->slot_mask)
		return INGRESS_WAITING;

	enum ingress_state state = fill(ingress, &slot->burst);

	if (slot->burst.count == 0)
		return state;
	if (ingress->direction->admit)
		ingress->direction->admit(&slot->burst);
	atomic_store_explicit(&ingress->pulled, pulled + 1, memory_order_release);
	*filled = slot;
	return state;
}

/* Runs in the turn to commit. @return false if the port is full, and may yet take the rest. */
static bool commit(struct ingress *ingress, struct slot *slot)
{
	struct burst *burst = &slot->burst;

	if (!slot->settled)
		ingress->direction->settle(burst);
	slot->settled = true;
	if (!burst_send(burst) &&
	    (waits_without_limit(ingress) || !egress_stopped(burst->path->egress)))
		return false;
	burst_finish(burst);
	slot->settled = false;
	atomic_store_explicit(&slot->done, false, memory_order_relaxed);
	atomic_store_explicit(&ingress->committed, ingress->committed + 1, memory_order_release);
	return true;
}

static bool is_ready(const struct slot *slot)
{
	return slot->done && slot->burst.on_device == 0;
}

static struct slot *oldest_slot(const struct ingress *ingress)
{
	return &ingress->slots[ingress->committed & ingress->slot_mask];
}

/* No slot is left behind: a worker that sees one uncommitted stays awake, and comes back. */
static enum ingress_state commit_oldest(struct ingress *ingress)
{
	enum ingress_state state = INGRESS_IDLE;

	for (unsigned int i = 0; i < MAX_SLOTS && is_ready(oldest_slot(ingress)); i++) {
		if (!trylock_take(&ingress->committing))
			break;

		struct slot *slot = oldest_slot(ingress);
		bool committed = is_ready(slot) && commit(ingress, slot);

		trylock_release(&ingress->committing);
		if (!committed)
			break;
		state = INGRESS_WORKED;
	}
	return state == INGRESS_IDLE && ingress->committed != ingress->pulled ? INGRESS_WAITING
									      : state;
}

enum ingress_state ingress_poll(struct ingress *ingress, unsigned int worker,
				struct macsec_scratch *scratch)
{
	enum ingress_state state = INGRESS_WAITING;
	struct slot *slot = NULL;

	if (trylock_take(&ingress->pulling)) {
		state = pull(ingress, &slot);
		trylock_release(&ingress->pulling);
	}
	if (slot) {
		slot->burst.worker = worker;
		ingress->direction->transform(&slot->burst, scratch);
		atomic_store_explicit(&slot->done, true, memory_order_release);
	}

	enum ingress_state committing = commit_oldest(ingress);

	return state > committing ? state : committing;
}
