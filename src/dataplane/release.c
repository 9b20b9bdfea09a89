/*
 * The way out of the ring: commits, sends and counts each burst, or parks it. See ingress.h.
 *
 * A burst is committed after the earlier ones of its path, and is sent after those that already
 * wait for its exit. So a path keeps its order, and a full exit is tried once in a round however
 * many links it has. A burst passes all other parked bursts.
 */
#include "src/dataplane/burst.h"
#include "src/dataplane/ingress.h"
#include "src/dataplane/probes.h"
#include "src/dataplane/shaper.h"
#include "src/dataplane/timing.h"
#include "src/dataplane/unpacker.h"

enum progress {
	SENT,
	WAITING,     /* For a crypto device, for the exit, or behind a burst that is. */
	EGRESS_BUSY, /* Another worker is sending on that port, and will soon have finished. */
};

/* Whether the burst's next step must follow one of the first @p older parked bursts. */
static bool is_behind(const struct ingress *ingress, unsigned int older, const struct burst *burst)
{
	for (unsigned int i = 0; i < older; i++) {
		const struct burst *other = ingress->parked[i];

		if (other->committed == burst->committed &&
		    (burst->committed ? other->path->egress == burst->path->egress
				      : other->path == burst->path))
			return true;
	}
	return false;
}

/* Takes a burst as far as it can go. The first @p older parked bursts came before it. */
static inline enum progress advance(struct ingress *ingress, struct burst *burst,
				    unsigned int older)
{
	struct egress *egress = burst->path->egress;

	if (!burst->committed) {
		if (is_behind(ingress, older, burst))
			return WAITING;
		if (burst->on_device > 0) {
			burst->path->device_since = burst->parked_at ?: rte_rdtsc();
			return WAITING;
		}
		ingress->direction->commit(burst);
		burst->committed = true;
	}
	if (burst->leaving == 0)
		return SENT;
	if (is_behind(ingress, older, burst))
		return WAITING;
	if (!trylock_take(&egress->lock))
		return EGRESS_BUSY;

	const bool sent =
		unlikely(burst->form == BURST_PACKED) ? unpacker_send(burst) : burst_send(burst);

	trylock_release(&egress->lock);
	return sent ? SENT : WAITING;
}

static void finish(struct ingress *ingress, struct burst *burst)
{
	if (likely(burst->form == BURST_PLAIN))
		burst_finish(burst);
	else if (burst->form == BURST_SHAPED)
		shaper_finish(burst);
	else if (burst->form == BURST_PACKED)
		unpacker_finish(burst);
	else
		probes_finish(burst);
	atomic_store_explicit(&ingress->finished, ingress->finished + 1, memory_order_release);
}

/* The burst stays where it is in memory, since a device may point to it. The slot gets another. */
static void park(struct ingress *ingress, struct slot *slot)
{
	struct burst *burst = slot->burst;

	burst->parked_at = rte_rdtsc();
	burst->policy->parked++;
	burst->path->egress->parked++;
	burst->path->parked++;
	if (!burst->committed && ingress->first_uncommitted == UINT64_MAX)
		ingress->first_uncommitted = burst->number;
	ingress->parked[ingress->parked_count++] = burst;
	slot->burst = ingress->spares[--ingress->spare_count];
}

/* The counts fall last, because the policy, the link and its ports may go once they reach 0. */
static void unpark(struct ingress *ingress, struct burst *burst)
{
	finish(ingress, burst);
	ingress->spares[ingress->spare_count++] = burst;
	burst->policy->parked--;
	burst->path->egress->parked--;
	burst->path->parked--;
}

static bool has_waited_enough(const struct ingress *ingress, const struct burst *burst)
{
	const unsigned int patience_ms =
		burst->form == BURST_PROBES ? PROBE_PATIENCE_MS : EXIT_PATIENCE_MS;

	return !burst->path->link->policy || (!ingress_can_wait_for_ever(ingress) &&
					      is_longer_ago(burst->parked_at, patience_ms));
}

static bool retry_parked(struct ingress *ingress)
{
	const unsigned int count = ingress->parked_count;
	uint64_t first_uncommitted = UINT64_MAX;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < count; i++) {
		struct burst *burst = ingress->parked[i];
		enum progress progress = advance(ingress, burst, kept);
		bool waits_for_exit = progress == WAITING && burst->committed;

		if (progress == SENT || (waits_for_exit && has_waited_enough(ingress, burst))) {
			unpark(ingress, burst);
			continue;
		}
		if (!burst->committed)
			first_uncommitted = RTE_MIN(first_uncommitted, burst->number);
		ingress->parked[kept++] = burst;
	}
	ingress->first_uncommitted = first_uncommitted;
	ingress->parked_count = kept;
	return kept < count;
}

/* Committing out of order would move the replay window past the bursts ahead, so it gets none. */
static void drop_for_want_of_room(struct ingress *ingress, struct burst *burst)
{
	if (!burst->committed) {
		burst_drop_all(burst, LINK_QUEUE_FULL);
		ingress->direction->commit(burst);
	}
	finish(ingress, burst);
}

/* @return false if the burst has to stay in its slot for a moment. */
static bool release_slot(struct ingress *ingress, struct slot *slot)
{
	struct burst *burst = slot->burst;
	enum progress progress = advance(ingress, burst, ingress->parked_count);

	if (progress == EGRESS_BUSY)
		return false;
	if (progress == SENT)
		finish(ingress, burst);
	else if (burst->may_park)
		park(ingress, slot);
	else
		drop_for_want_of_room(ingress, burst);
	atomic_store_explicit(&slot->done, false, memory_order_relaxed);
	atomic_store_explicit(&ingress->released, ingress->released + 1, memory_order_release);
	return true;
}

bool ingress_release(struct ingress *ingress)
{
	bool moved = unlikely(ingress->parked_count > 0) && retry_parked(ingress);

	for (unsigned int i = 0; i < INGRESS_MAX_SLOTS; i++) {
		struct slot *slot = ingress_oldest_slot(ingress);

		if (!slot->done || !release_slot(ingress, slot))
			break;
		moved = true;
	}
	return moved;
}
