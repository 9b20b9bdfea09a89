/* Every time limit of the probes, in microseconds. Those of continuity follow its interval. */
#ifndef MACSECD_PROBE_TIMING_H
#define MACSECD_PROBE_TIMING_H

#include <stdint.h>

enum {
	/** The longest that silence is excused, while this gateway is behind with its work. */
	PROBE_EXCUSE_US = 1000000,
	/** How often such a gateway looks whether it has caught up. */
	PROBE_RECHECK_US = 1000,

	/** Between two measurements of the round trip and the MTU, */
	PROBE_SURVEY_US = 1000000,
	/** and while long frames are missing but not yet given up. */
	PROBE_DOUBT_US = 250000,
	/** Short frames that must come back with no long one. Plain loss hardly ever does that. */
	PROBE_BLACK_HOLE_REPLIES = 10,

	/** So that a flood of loopback takes little from the link's own frames. */
	PROBE_ANSWERS = 50,
	PROBE_ANSWERS_US = 100000,
};

/** 802.1Q 20.1 allows 3.25 to 3.5 intervals of silence. The rest is for taking a port down. */
static inline uint64_t probe_lifetime_us(uint64_t interval_us)
{
	return interval_us * 13 / 4;
}

/** A peer that has missed one check is asked for a sign of life, */
static inline uint64_t probe_worry_us(uint64_t interval_us)
{
	return interval_us * 3 / 2;
}

/** this often, so that three checks which are lost in a row do not take the link down. */
static inline uint64_t probe_hurry_us(uint64_t interval_us)
{
	return interval_us / 4;
}

#endif
