#include "src/probe/probe.h"

#include <sys/param.h>

#include "src/probe/continuity.h"
#include "src/probe/loopback.h"

void probes_configure(struct probes *probes, const struct probe_settings *settings, bool working,
		      uint64_t now_us)
{
	const struct probe_settings was = probes->settings;

	probes->settings = *settings;
	if (settings->full_frame != was.full_frame || !settings->interval_ms)
		probes->loopback.short_replies = 0;
	continuity_configure(probes, was.interval_ms, working, now_us);
}

void probes_receive(struct probes *probes, uint8_t *frame, size_t length,
		    const struct probe_origin *origin)
{
	struct cfm_message message;

	/* A station on the peer's LAN may ask for a reply, but only the peer itself is believed. */
	if (!cfm_parse(frame, length, &message) || !is_address_of(frame, probes->settings.sci) ||
	    (message.opcode != CFM_LOOPBACK && !cfm_is_probe_of(frame, length, origin->sci))) {
		probes->counters[PROBE_IGNORED]++;
	} else if (message.opcode == CFM_LOOPBACK) {
		loopback_answer(probes, frame, length, &message.loopback, origin);
	} else if (message.opcode == CFM_REPLY) {
		probes->counters[PROBE_REPLIES_RECEIVED]++;
		loopback_hear_reply(probes, length, &message.loopback, origin);
		continuity_hear_reply(probes, origin);
	} else {
		probes->counters[PROBE_CHECKS_RECEIVED]++;
		continuity_hear_check(probes, &message.check, origin);
	}
}

uint64_t probes_advance(struct probes *probes, const struct probe_facts *facts, uint64_t now_us)
{
	if (!probes->settings.interval_ms || probes->continuity.stopping)
		return UINT64_MAX;

	const uint64_t check_us = continuity_advance(probes, facts, now_us);
	const uint64_t survey_us = loopback_survey(probes, now_us);

	return MIN(check_us, survey_us);
}
