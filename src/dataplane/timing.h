/* How long a frame may wait inside the data plane, beside the limits that these must fit with. */
#ifndef MACSECD_DATAPLANE_TIMING_H
#define MACSECD_DATAPLANE_TIMING_H

#include <rte_cycles.h>

enum {
	/** For its exit: a full ring drains at 1 Gb/s, or a software peer gets its CPU back. */
	EXIT_PATIENCE_MS = 20,
	/** Probes wait longer, so that they reach the front however much data is before them. */
	PROBE_PATIENCE_MS = 2 * EXIT_PATIENCE_MS,
	/** For a lease of PNs: a few writes to a slow disk. */
	LEASE_PATIENCE_MS = 50,
	/** For a crypto device, which normally takes microseconds. */
	DEVICE_PATIENCE_MS = 100,
	/** How much of that the port's other links may have to wait too. */
	DEVICE_HOLDUP_MS = 1,
	/** An MKPDU that the port turns away: one full frame takes this long at 64 kb/s. */
	MKPDU_PATIENCE_MS = 200,

	/** In a queue for the link's rate: a round trip of TCP. Frames there have no PN yet. */
	QUEUE_MS = 50,
	/** How much of the rate a worker may make up for, after it has lost its CPU. */
	CATCH_UP_MS = 5,
	/** How much of it a link saves up while it is idle, so that a fast one sends in bursts. */
	IDLE_CREDIT_US = 100,
	/** A shaper is looked at this often however slow its rate, so that a pause takes effect, */
	SHAPER_CHECK_MS = 10,
	/** and this often while it waits for a lease, an exit or a buffer. */
	SHAPER_RETRY_US = 50,
	/** No MPPDU takes longer on the wire, or the peer would give up on its fragments. */
	LONGEST_MPPDU_MS = 200,
	/** A peer that has sent no new frame for three keepalives may come back under any SA. */
	REMOTE_SILENCE_MS = 6000,
	/** After this it has gone, and its address may be somebody else's. */
	REMOTE_MEMORY_MS = 60000,
};

/*
 * A frame may wait for a lease, a device and its exit, one after another. An MKPDU behind it must
 * still be far from the 500 ms by which delay protection lets frames trail (MKA_REPORT_LAG_MS), and
 * no port may look stalled to the watchdog, which also asks every 500 ms.
 */
_Static_assert(PROBE_PATIENCE_MS + LEASE_PATIENCE_MS + DEVICE_PATIENCE_MS < 250, "waits add up");

/** Whether the time-stamp counter read @p since more than @p milliseconds ago. */
static inline bool is_longer_ago(uint64_t since, unsigned int milliseconds)
{
	/* Signed, since another core's counter may be a little ahead. */
	return (int64_t)(rte_rdtsc() - since) > (int64_t)(rte_get_tsc_hz() / 1000 * milliseconds);
}

#endif
