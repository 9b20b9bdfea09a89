/*
 * The workers' part in probes. They travel inside the protected channel, so they take their PNs
 * among the LAN's frames, and are taken out again once they have verified. prober_side.c is the
 * other end of their queues.
 */
#ifndef MACSECD_DATAPLANE_PROBES_H
#define MACSECD_DATAPLANE_PROBES_H

#include "src/dataplane/ingress.h"

/** @return false if memory is short. Call probe_queues_clear() either way. */
bool probe_queues_init(struct probe_queues *queues);
void probe_queues_clear(struct probe_queues *queues);

/* Outbound, under the clear port's lock to pull. */

/** Fills an empty burst with the probes of the next link that has some, if any does. */
void probes_serve(struct ingress *ingress, const struct classifier *classifier,
		  struct burst *burst);

/** Drops the LAN's frames that the peer would take for our own continuity checks. */
void probes_refuse_false_ones(struct burst *burst);

/** In place of burst_finish(), for a burst that probes_serve() filled. */
void probes_finish(struct burst *burst);

/* Inbound, under the secure port's lock to release. */

static inline bool burst_has_cfm(const struct burst *burst)
{
	const struct macsec_frame *end = burst->frames + burst->count;

	for (const struct macsec_frame *frame = burst->frames; frame < end; frame++)
		if (unlikely(is_cfm(frame->data)))
			return true;
	return false;
}

/** After the replay check: notes that the peer is heard, and hands over its probes. */
void probes_keep_back(struct burst *burst);

/** Hands over a frame from inside @p mppdu, if it is a probe. @return Whether it was. */
bool probes_keep_back_unpacked(const struct burst *burst, const struct macsec_frame *mppdu,
			       const uint8_t *frame, uint32_t length);

#endif
