/* Every time limit of key agreement, in milliseconds, beside those that it must fit with. */
#ifndef MACSECD_MKA_TIMING_H
#define MACSECD_MKA_TIMING_H

#include <stdint.h>

enum {
	/** The caller's period. */
	MKA_TICK_MS = 100,
	/** How late a tick may act on a limit, before the workers close the link without it. */
	MKA_SLACK_MS = 2 * MKA_TICK_MS,

	/* 802.1X Table 9-3. The first two are defaults; see struct mka_times. */
	MKA_HELLO_MS = 2000,
	MKA_LIFE_MS = 6000,
	MKA_BOUNDED_HELLO_MS = 500,
	MKA_RETIRE_MS = 3000,
	MKA_HELLOS_PER_LIFE = 3, /**< At least. The limits below rely on it. */

	/** The promise: how long a SAK may outlive its CAK, or the departure of a member. */
	MKA_REVOCATION_MS = 30000,
	/** How long a CAK that has ended or been removed waits for peers to take up another. */
	MKA_CAK_GRACE_MS = MKA_REVOCATION_MS - MKA_SLACK_MS,
	/** How long a live switch may take to program a SAK. It reports nothing until then. */
	MKA_PROGRAMMING_MS = 60000,
	/** The least between two SAKs, so that members that start together share one change. */
	MKA_SAK_GAP_MS = 200,

	/** The promise of delay protection, which is shared between the next two and the slack. */
	MKA_MAX_DELAY_MS = 2000,
	/** We report a PN that is at most this old, so frames may trail our MKPDUs by as much. */
	MKA_REPORT_LAG_MS = 500,
	/** A report counts for this long after we sent the MKPDU that it echoes. */
	MKA_REPORT_LIFE_MS = MKA_MAX_DELAY_MS - MKA_REPORT_LAG_MS - MKA_SLACK_MS,
	/** Every second tick, so that a report's life has room for a round trip and some loss. */
	MKA_REPORT_HELLO_MS = 3 * MKA_TICK_MS / 2,
};

/** The two times that a site file may change. The limits below follow them. */
struct mka_times {
	uint64_t hello_ms;
	uint64_t life_ms;
};

/** A member asks for a SAK that the key server should have made unasked by now, */
static inline uint64_t mka_ask_after_ms(const struct mka_times *times)
{
	return 2 * times->hello_ms;
}

/** and takes a new MI if it still has none. A server may wait a life time between two. */
static inline uint64_t mka_renew_after_ms(const struct mka_times *times)
{
	return mka_ask_after_ms(times) + 2 * times->life_ms;
}

/** wpa_supplicant may take two life times: it skips a SAK that falls due too soon. */
static inline uint64_t mka_rekey_patience_ms(const struct mka_times *times)
{
	return 2 * times->life_ms + times->hello_ms;
}

/** How long a member's delayed MKPDUs can hide that it has gone. */
static inline uint64_t mka_hidden_ms(const struct mka_times *times)
{
	return times->life_ms + times->hello_ms;
}

/**
 * What is left of the promise once we miss a member. It must cover asking and a slow key server,
 * which five life times do. So a life time above the default stretches the promise to that.
 */
static inline uint64_t mka_departure_grace_ms(const struct mka_times *times)
{
	const uint64_t stretched_ms = 5 * times->life_ms;

	return (stretched_ms > MKA_REVOCATION_MS ? stretched_ms : MKA_REVOCATION_MS) -
	       MKA_SLACK_MS - mka_hidden_ms(times);
}

/** And if only the key server hears a member, so that the news may be hidden twice. */
static inline uint64_t mka_hearsay_grace_ms(const struct mka_times *times)
{
	return mka_departure_grace_ms(times) - mka_hidden_ms(times);
}

#endif
