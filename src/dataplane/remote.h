/*
 * Where a link on a udp port sends. Unless the site file names a remote, that is wherever the peer
 * last proved itself to be, so that it may sit behind a NAT and change address.
 */
#ifndef MACSECD_DATAPLANE_REMOTE_H
#define MACSECD_DATAPLANE_REMOTE_H

#include <stdatomic.h>

#include <macsec/frame.h>

#include "src/dataplane/envelope.h"

/** Zeroed, it is nowhere. A writer fills the copy that is not in force, so no reader waits. */
struct remote {
	atomic_uint version;
	atomic_bool moving;
	_Atomic uint64_t copies[2][sizeof(struct udp_route) / sizeof(uint64_t)];

	/* remote_follow()'s: the SA of the newest frame, and when that came. */
	uint64_t sci;
	unsigned int an;
	_Atomic uint64_t heard_ms;
};

/** Any thread, like the next. */
struct udp_route remote_route(const struct remote *remote);

bool remote_is_known(const struct remote *remote);

/** Any thread. Of two moves at the same moment, one counts. */
void remote_move(struct remote *remote, const struct udp_route *route);

/**
 * Moves to the sender of @p frame, if the frame has verified and is newer than all before it.
 * Call it for each frame after secy_accept(), one thread at a time.
 */
void remote_follow(struct remote *remote, const struct macsec_frame *frame,
		   const struct udp_route *sender);

/** Any thread. Only for a peer that sends keepalives. */
void remote_forget_if_silent(struct remote *remote, uint64_t now_ms);

#endif
