/* Whether the path is fit. See probe.h. */
#ifndef MACSECD_PROBE_CONTINUITY_H
#define MACSECD_PROBE_CONTINUITY_H

#include "src/probe/probe.h"

/** Follows new settings, under which the interval was @p was_ms until now. */
void continuity_configure(struct probes *probes, uint32_t was_ms, bool working, uint64_t now_us);

void continuity_hear_check(struct probes *probes, const struct cfm_check *check,
			   const struct probe_origin *origin);

void continuity_hear_reply(struct probes *probes, const struct probe_origin *origin);

/** @return When it is next due. */
uint64_t continuity_advance(struct probes *probes, const struct probe_facts *facts,
			    uint64_t now_us);

#endif
