#include "src/dataplane/ingress.h"

#include <stdlib.h>

enum {
	SLOTS_PER_WORKER = 4
};

bool ingress_init(struct ingress *ingress, struct port *port, const struct direction *direction,
		  const struct ingress_orders *orders, unsigned int workers)
{
	/* A lone worker reuses one slot, which so stays in its cache. */
	const size_t wanted = workers == 1 ? 1 : rte_align32pow2(workers * SLOTS_PER_WORKER);
	const size_t slots = RTE_MIN(wanted, (size_t)INGRESS_MAX_SLOTS);
	const size_t spares = INGRESS_PARKING + slots;

	/* The port's pool must have an mbuf for every frame that can be in here. */
	RTE_VERIFY((slots + spares) * MACSEC_BURST_MAX + FRAME_LIST_MAX + PORT_LEAST_BACKLOG <=
		   port_frames_in_flight(workers));
	ingress->port = port;
	ingress->direction = direction;
	ingress->orders = orders;
	ingress->pulling.shared = ingress->releasing.shared = workers > 1;
	ingress->first_uncommitted = UINT64_MAX;
	ingress->slot_mask = slots - 1;
	ingress->slots = aligned_alloc(_Alignof(struct slot), slots * sizeof(struct slot));
	ingress->bursts =
		aligned_alloc(_Alignof(struct burst), (slots + spares) * sizeof(struct burst));
	/* Only the outbound direction screens, and only it has shapers to schedule. */
	ingress->schedule.turns =
		direction->screen ? malloc(CONFIG_MAX_LINKS * sizeof(struct turn)) : NULL;
	if (!ingress->slots || !ingress->bursts ||
	    (direction->screen && !ingress->schedule.turns) ||
	    !backlog_init(&ingress->received, port->backlog_frames))
		return false;
	for (size_t i = 0; i < slots; i++)
		ingress->slots[i] = (struct slot){.burst = &ingress->bursts[i]};
	for (size_t i = 0; i < spares; i++)
		ingress->spares[ingress->spare_count++] = &ingress->bursts[slots + i];
	return true;
}

void ingress_clear(struct ingress *ingress)
{
	backlog_clear(&ingress->received);
	rte_pktmbuf_free_bulk(ingress->unleased.mbufs, ingress->unleased.count);
	free(ingress->schedule.turns);
	free(ingress->bursts);
	free(ingress->slots);
}

enum ingress_state ingress_poll(struct ingress *ingress, unsigned int worker,
				struct macsec_scratch *scratch)
{
	enum ingress_state state = INGRESS_WAITING;
	struct slot *slot = NULL;

	if (trylock_take(&ingress->pulling)) {
		state = ingress_pull(ingress, &slot);
		trylock_release(&ingress->pulling);
	}

	if (slot) {
		slot->burst->worker = worker;
		ingress->direction->transform(slot->burst, scratch);
		atomic_store_explicit(&slot->done, true, memory_order_release);
	}

	if ((ingress_oldest_slot(ingress)->done || ingress->parked_count > 0) &&
	    trylock_take(&ingress->releasing)) {
		if (ingress_release(ingress))
			state = INGRESS_WORKED;
		trylock_release(&ingress->releasing);
	}

	/* No burst is left behind: a worker that sees one unfinished stays awake. */
	return state < INGRESS_WAITING && ingress->finished != ingress->pulled ? INGRESS_WAITING
									       : state;
}
