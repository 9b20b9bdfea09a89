/*
 * The step after the replay check on a link that encapsulates: MPPDUs become the LAN's frames
 * again.
 *
 * One burst of MPPDUs may hold thousands of frames. So they are unpacked only as the clear port
 * takes them, a burst's worth at a time, and the MPPDUs wait for that port like any other frames.
 * Only the secure port's ingress calls these functions, under its lock to release.
 */
#ifndef MACSECD_DATAPLANE_UNPACKER_H
#define MACSECD_DATAPLANE_UNPACKER_H

#include "src/dataplane/path.h"
#include "src/privacy/unpack.h"

/** Zeroed, it is idle. It lasts as long as its link, whatever the link's settings become. */
struct unpacker {
	struct burst lan;           /**< Frames that are unpacked, and have yet to be sent. */
	const struct burst *source; /**< Where those came from, until it is finished; or NULL. */
	struct mppdu_reader reader; /**< In the MPPDU of it that was taken last. */
	struct layered_counts counts;
	struct reassembly reassembly;
};

/** In place of burst_ready(). */
void unpacker_ready(struct burst *burst);

/** In place of burst_send(). */
bool unpacker_send(struct burst *burst);

/** In place of burst_finish(). */
void unpacker_finish(struct burst *burst);

#endif
