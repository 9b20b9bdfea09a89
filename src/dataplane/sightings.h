/* What workers notice in passing, for the diagnoses. None of it changes a frame or its verdict. */
#ifndef MACSECD_DATAPLANE_SIGHTINGS_H
#define MACSECD_DATAPLANE_SIGHTINGS_H

#include "src/dataplane/path.h"

/** For a burst from the secure port that has been parsed. Any worker. */
void sight_clear_frames(const struct burst *burst);

/* A loop fills the wire with frames to group addresses, so each burst's first is sample enough. */

void sight_flooded_frame(struct link_handle *link, const struct macsec_frame *frame);
void sight_returning_frame(struct link_handle *link, const struct macsec_frame *frame);

/** For frames of the LAN without an outer header, in the order of arrival; like the next. */
static inline void sight_outbound(const struct burst *burst)
{
	if (unlikely(burst->frames[0].data[0] & GROUP_ADDRESS_BIT))
		sight_flooded_frame(burst->path->link, &burst->frames[0]);
}

static inline void sight_inbound(const struct burst *burst)
{
	if (unlikely(burst->frames[0].data[0] & GROUP_ADDRESS_BIT))
		sight_returning_frame(burst->path->link, &burst->frames[0]);
}

#endif
