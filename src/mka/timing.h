/* Every time limit of key agreement, in milliseconds, beside those that it must fit with. */
#ifndef MACSECD_MKA_TIMING_H
#define MACSECD_MKA_TIMING_H

enum {
	/** The caller's period. */
	MKA_TICK_MS = 100,
	/** How late a tick may act on a limit, before the workers close the link without it. */
	MKA_SLACK_MS = 2 * MKA_TICK_MS,

	/* 802.1X Table 9-3 */
	MKA_HELLO_MS = 2000,
	MKA_BOUNDED_HELLO_MS = 500,
	MKA_LIFE_MS = 6000,
	MKA_RETIRE_MS = 3000,

	/** The promise: how long a SAK may outlive its CAK, or the departure of a member. */
	MKA_REVOCATION_MS = 30000,
	/** How long a CAK that has ended or been removed waits for peers to take up another. */
	MKA_CAK_GRACE_MS = MKA_REVOCATION_MS - MKA_SLACK_MS,
	/** What is left once we miss a member, whose delayed MKPDUs can hide that it has gone. */
	MKA_DEPARTURE_GRACE_MS = MKA_CAK_GRACE_MS - MKA_LIFE_MS - MKA_HELLO_MS,
	/** And if only the key server hears a member, so that the news may be hidden twice. */
	MKA_HEARSAY_GRACE_MS = MKA_DEPARTURE_GRACE_MS - MKA_LIFE_MS - MKA_HELLO_MS,

	/** A member asks for a SAK that the key server should have made unasked by now, */
	MKA_ASK_AFTER_MS = 2 * MKA_HELLO_MS,
	/** and takes a new MI if it still has none. A server may wait a life time between two. */
	MKA_RENEW_AFTER_MS = MKA_ASK_AFTER_MS + 2 * MKA_LIFE_MS,
	/** wpa_supplicant may take two life times: it skips a SAK that falls due too soon. */
	MKA_REKEY_PATIENCE_MS = 2 * MKA_LIFE_MS + MKA_HELLO_MS,

	/** The promise of delay protection, which is shared between the next two and the slack. */
	MKA_MAX_DELAY_MS = 2000,
	/** We report a PN that is at most this old, so frames may trail our MKPDUs by as much. */
	MKA_REPORT_LAG_MS = 500,
	/** A report counts for this long after we sent the MKPDU that it echoes. */
	MKA_REPORT_LIFE_MS = MKA_MAX_DELAY_MS - MKA_REPORT_LAG_MS - MKA_SLACK_MS,
	/** Every second tick, so that a report's life has room for a round trip and some loss. */
	MKA_REPORT_HELLO_MS = 3 * MKA_TICK_MS / 2,
};

_Static_assert(MKA_ASK_AFTER_MS + MKA_REKEY_PATIENCE_MS < MKA_DEPARTURE_GRACE_MS,
	       "a slow key server must have time to replace a SAK before it ends");

#endif
