/* Asks peers for replies, and answers them. See probe.h. */
#ifndef MACSECD_PROBE_LOOPBACK_H
#define MACSECD_PROBE_LOOPBACK_H

#include "src/probe/probe.h"

/** Asks each peer for a sign of life. */
void loopback_ask_all(struct probes *probes, uint64_t now_us);

/** Measures the round trip and tries a full frame, if that is due. @return When it next is. */
uint64_t loopback_survey(struct probes *probes, uint64_t now_us);

/** Turns @p frame, which holds @p message, into its reply. */
void loopback_answer(struct probes *probes, uint8_t *frame, size_t length,
		     const struct cfm_loopback *message, const struct probe_origin *origin);

void loopback_hear_reply(struct probes *probes, size_t length, const struct cfm_loopback *reply,
			 const struct probe_origin *origin);

#endif
