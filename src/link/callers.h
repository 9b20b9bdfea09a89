/*
 * Key agreement on a udp link that waits to be called.
 *
 * Once a peer has proved that it is live, MKPDUs go where the link sends. Until then they go to
 * those who asked. An MKPDU that is authentic may still be a recording, sent in a victim's name, so
 * a caller gets no more bytes than it has sent, and only under the CAK that it used.
 */
#ifndef MACSECD_LINK_CALLERS_H
#define MACSECD_LINK_CALLERS_H

#include "src/dataplane/dataplane.h"
#include "src/mka/mka.h"

/** Zero it to begin, and keep life_ms as MKA has it. */
struct callers {
	uint64_t life_ms;
	uint64_t live_until_ms;
	struct caller {
		struct mka_mi mi;
		struct mka_ckn ckn;
		struct udp_route route;
		uint64_t heard_ms;
		size_t credit_bytes;
	} list[MKA_MAX_PEERS];
};

/** Takes note of an MKPDU of @p length bytes, and moves the link to its sender if that is live. */
void callers_hear(struct callers *callers, struct link_handle *link, const struct mka_heard *heard,
		  const struct udp_route *sender, size_t length);

/** As dataplane_send_mkpdu(). @return false if it went to nobody. */
bool callers_answer(struct callers *callers, struct link_handle *link, const uint8_t *frame,
		    size_t length);

#endif
