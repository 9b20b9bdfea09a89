/* The prober's end of each link's queues of probes. probes.c is the workers' end. */
#include <sys/eventfd.h>

#include "src/dataplane/internal.h"
#include "src/dataplane/packing.h"

void dataplane_set_probe_owner(struct link_handle *link, void *owner)
{
	link->has_probes.owner = owner;
}

void dataplane_send_probe(struct link_handle *link, const uint8_t *frame, size_t length, bool bare)
{
	if (record_ring_put(&link->probes.to_send, &bare, frame, length) &&
	    !atomic_exchange(&link->outbound.ingress->probes_wanted, true))
		eventfd_write(link->dataplane->wake_fd, 1);
}

bool dataplane_has_probes_to_send(const struct link_handle *link)
{
	return !record_ring_is_empty(&link->probes.to_send);
}

size_t dataplane_take_probe(struct link_handle *link, uint8_t frame[CFM_MAX_FRAME_BYTES],
			    struct probe_origin *origin)
{
	struct record_ring *queue = &link->probes.received;

	if (record_ring_is_empty(queue))
		return 0;

	const size_t length = record_ring_peek(queue, origin);

	record_ring_take(queue, frame);
	return length;
}

struct probe_facts dataplane_probe_facts(const struct link_handle *link)
{
	return (struct probe_facts){link->probes.heard_us, .behind = link->inbound.ingress->behind};
}

struct probe_limits dataplane_probe_limits(const struct link_handle *link)
{
	const struct link_policy *policy = link->latest;
	struct rte_mempool *pool = link->outbound.ingress->port->pool;
	/* A peer's buffers are likely to be as large as ours, and must hold the protected frame. */
	const uint32_t room = RTE_MIN(secy_settings(policy->secy)->max_frame_bytes,
				      port_pool_room(link->inbound.ingress->port->pool));
	const uint32_t longest_bare =
		RTE_MIN(RTE_MAX(room, secy_overhead(policy->secy)) - secy_overhead(policy->secy),
			port_pool_room(pool));

	if (policy->carrier.encapsulate)
		return (struct probe_limits){RTE_MIN(packing_room(policy, pool), longest_bare),
					     policy->mtu + USER_FRAME_OVERHEAD, longest_bare};
	return (struct probe_limits){RTE_MIN(ETHERNET_HEADER_BYTES + policy->mtu, longest_bare),
				     longest_bare, longest_bare};
}

int dataplane_probe_fd(const struct dataplane *dataplane)
{
	return dataplane->probe_arrivals.event_fd;
}

void dataplane_announce_probes(struct link_handle *link)
{
	arrivals_announce(&link->has_probes);
}

void dataplane_each_with_probes(struct dataplane *dataplane, void (*take)(void *owner))
{
	arrivals_take(&dataplane->probe_arrivals, take);
}
