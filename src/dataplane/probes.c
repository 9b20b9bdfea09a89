#include "src/dataplane/probes.h"

#include <stdlib.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/shaper.h"

enum {
	QUEUE_BYTES = 16 << 10 /* The longest probe, and a check for each peer beside it. */
};

bool probe_queues_init(struct probe_queues *queues)
{
	return record_ring_init(&queues->to_send, QUEUE_BYTES, sizeof(bool)) &&
	       record_ring_init(&queues->received, QUEUE_BYTES, sizeof(struct probe_origin));
}

void probe_queues_clear(struct probe_queues *queues)
{
	free(queues->to_send.bytes);
	free(queues->received.bytes);
}

/* A probe passes the link's queues, unless it has to travel in an MPPDU like any other frame. */
static void add_probe(struct burst *burst, struct rte_mempool *pool)
{
	const struct carrier_config *carrier = &burst->policy->carrier;
	struct path *path = burst->path;
	struct record_ring *queue = &path->link->probes.to_send;
	bool bare;
	const uint32_t length = record_ring_peek(queue, &bare);
	struct macsec_frame *frame = length <= port_pool_room(pool)
					     ? burst_extend(burst, rte_pktmbuf_alloc(pool))
					     : NULL;

	record_ring_take(queue, frame ? frame->data : NULL);
	if (!frame)
		return;
	frame->length = length;
	burst->priorities[burst->count] = network_control_priorities(&path->exit);
	if (carrier->encapsulate && !bare) {
		if (shaper_admit_probe(burst, burst->count)) {
			rte_pktmbuf_free(burst->mbufs[burst->count]);
			return;
		}
		frame->verdict = LINK_PROBE_DROPPED;
	} else if (carrier->rate) {
		path->shaper->passing_bytes += length + secy_overhead(burst->policy->secy) +
					       outer_header_wire_bytes(&path->exit);
	}
	burst->count++;
}

static void serve_link(struct ingress *ingress, const struct classifier *classifier,
		       struct burst *burst, struct path *path)
{
	struct record_ring *queue = &path->link->probes.to_send;

	/* However full the exit is, probes do not stay behind, and may park where data may not. */
	ingress_begin_burst(ingress, classifier, burst, path);
	burst->may_park |= ingress->parked_count < INGRESS_PARKING * 3 / 4;
	for (unsigned int i = 0; i < MACSEC_BURST_MAX && !record_ring_is_empty(queue); i++) {
		if (burst->policy)
			add_probe(burst, ingress->port->pool);
		else
			record_ring_take(queue, NULL);
	}
	if (!record_ring_is_empty(queue))
		ingress->probes_wanted = true;
	if (path->shaper && shaper_has_frames(path->shaper))
		turns_request(ingress, path, rte_rdtsc());
}

void probes_serve(struct ingress *ingress, const struct classifier *classifier, struct burst *burst)
{
	if (ingress->links_to_probe == 0 && atomic_exchange(&ingress->probes_wanted, false))
		ingress->links_to_probe = classifier->link_count;
	while (ingress->links_to_probe > 0 && burst->count == 0) {
		struct path *path = classifier->tagged[--ingress->links_to_probe].path;

		if (!record_ring_is_empty(&path->link->probes.to_send))
			serve_link(ingress, classifier, burst, path);
	}
	if (burst->count > 0)
		burst->form = BURST_PROBES;
}

void probes_finish(struct burst *burst)
{
	uint64_t *counts = burst->path->counters.frames;

	burst_settle(burst);
	for (unsigned int i = 0; i < burst->count; i++)
		shared_add(
			&counts[frame_leaves(&burst->frames[i]) ? LINK_PROBE : LINK_PROBE_DROPPED],
			1);
}

void probes_refuse_false_ones(struct burst *burst)
{
	const uint64_t sci = secy_settings(burst->policy->secy)->sci;

	for (struct macsec_frame *frame = burst->frames; frame < burst->frames + burst->count;
	     frame++)
		if (unlikely(cfm_is_probe_of(frame->data, frame->length, sci)))
			frame->verdict = LINK_FALSE_PROBE;
}

/* @return LINK_PROBE or LINK_PROBE_DROPPED if the verified frame is a probe, or MACSEC_PENDING. */
static uint8_t hand_over(const struct burst *burst, const uint8_t *frame, uint32_t length,
			 uint64_t sender, bool bare)
{
	const struct macsec_secy *secy = burst->policy->secy;
	struct link_handle *link = burst->path->link;

	if (length < ETHERNET_HEADER_BYTES || !is_cfm(frame))
		return MACSEC_PENDING;
	/* A carrier that several peers share may flood a probe to those that it is not for. */
	if (!is_address_of(frame, secy_settings(secy)->sci))
		return cfm_is_probe_of(frame, length, sender) ? LINK_PROBE : MACSEC_PENDING;
	/* A recorded probe needs no answer. */
	if (burst->path->from_file)
		return LINK_PROBE;

	const struct probe_origin origin = {sender, clock_us(), bare};

	if (length > CFM_MAX_FRAME_BYTES ||
	    !record_ring_put(&link->probes.received, &origin, frame, length))
		return LINK_PROBE_DROPPED;
	arrivals_announce(&link->has_probes);
	return LINK_PROBE;
}

void probes_keep_back(struct burst *burst)
{
	bool heard = false;

	for (struct macsec_frame *frame = burst->frames; frame < burst->frames + burst->count;
	     frame++) {
		if ((heard && !is_cfm(frame->data)) ||
		    !secy_has_verified(burst->policy->secy, frame))
			continue;
		/* Before any probe is handed over, so that its reader finds the peer heard. */
		if (!heard)
			burst->path->link->probes.heard_us = clock_us();
		heard = true;
		frame->verdict =
			hand_over(burst, frame->data, frame->length, secy_sender(frame).sci, true)
				?: frame->verdict;
	}
}

bool probes_keep_back_unpacked(const struct burst *burst, const struct macsec_frame *mppdu,
			       const uint8_t *frame, uint32_t length)
{
	return hand_over(burst, frame, length, secy_sender(mppdu).sci, false) != MACSEC_PENDING;
}
