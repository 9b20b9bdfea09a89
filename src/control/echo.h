/* The daemon's side of ping and path-mtu: one probe for each request. macsecctl does the rest. */
#ifndef MACSECD_CONTROL_ECHO_H
#define MACSECD_CONTROL_ECHO_H

#include "src/control/request.h"
#include "src/link/link.h"

/**
 * Sends the probe, or for a repeated request looks for its reply. The caller holds the link's lock.
 * @param result Set once the reply has come or the wait is over, to a new object: "peer", "size",
 * "rtt_ms" (null if it was lost), and for path-mtu "carrier_mtu" and "usable_mtu".
 */
bool echo_answer(struct link *link, const struct request *request, json_t **result,
		 struct fault *fault);

#endif
