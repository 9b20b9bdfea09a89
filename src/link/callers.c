#include "src/link/callers.h"

#include <sys/param.h>

#include "src/common/clock.h"

/* Each member has one place, so that a long recording of one cannot crowd out the others. */
static struct caller *place_of(struct callers *callers, const struct mka_mi *mi)
{
	struct caller *oldest = callers->list;

	for (struct caller *caller = callers->list; caller < callers->list + MKA_MAX_PEERS;
	     caller++) {
		if (mka_mi_equal(&caller->mi, mi))
			return caller;
		if (caller->heard_ms < oldest->heard_ms)
			oldest = caller;
	}
	return oldest;
}

void callers_hear(struct callers *callers, struct link_handle *link, const struct mka_heard *heard,
		  const struct udp_route *sender, size_t length)
{
	if (!heard->accepted)
		return;
	if (heard->live) {
		dataplane_move_remote(link, sender);
		callers->live_until_ms = clock_ms() + callers->life_ms;
		memset(callers->list, 0, sizeof(callers->list));
		return;
	}

	struct caller *caller = place_of(callers, &heard->mi);
	const bool same_place = memcmp(&caller->route, sender, sizeof(*sender)) == 0;
	const size_t credit = (same_place ? caller->credit_bytes : 0) + length;

	*caller = (struct caller){heard->mi, heard->ckn, *sender, clock_ms(),
				  MIN(credit, MKPDU_MAX_BYTES)};
}

bool callers_answer(struct callers *callers, struct link_handle *link, const uint8_t *frame,
		    size_t length)
{
	const uint64_t now_ms = clock_ms();
	struct mkpdu mkpdu;
	bool sent = false;

	if (now_ms < callers->live_until_ms)
		return dataplane_send_mkpdu(link, frame, length, NULL);
	if (mkpdu_decode(frame, length, &mkpdu) != MKPDU_WELL_FORMED)
		return false;
	for (struct caller *caller = callers->list; caller < callers->list + MKA_MAX_PEERS;
	     caller++) {
		if (caller->credit_bytes < length || now_ms - caller->heard_ms > callers->life_ms ||
		    !mka_ckn_equal(&mkpdu.ckn, &caller->ckn))
			continue;
		caller->credit_bytes -= length;
		sent |= dataplane_send_mkpdu(link, frame, length, &caller->route);
	}
	return sent;
}
