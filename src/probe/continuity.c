/*
 * Each end sends a check every interval, and at once when it has news. A check says whether its
 * sender hears anything, has a LAN, and means to go on.
 *
 * Any verified frame proves that the peer is heard, so checks that overload drops are not missed.
 * Only a check brings a path up again, since only that tells of the other direction. What an end
 * reports never depends on what it is told, so the two cannot hold each other down.
 */
#include "src/probe/continuity.h"

#include <sys/param.h>

#include "src/probe/loopback.h"
#include "src/probe/timing.h"

enum {
	FAREWELL_COPIES = 3
};

/* If the ends differ, the slower one sets the pace. */
static uint64_t interval_us(const struct probes *probes)
{
	return MAX(probes->settings.interval_ms, probes->continuity.peer_interval_ms) *
	       UINT64_C(1000);
}

static void enter(struct probes *probes, enum path_state state)
{
	probes->counters[PROBE_LOSSES] += probes->continuity.state == PATH_UP && state != PATH_UP;
	probes->continuity.state = state;
}

void continuity_configure(struct probes *probes, uint32_t was_ms, bool working, uint64_t now_us)
{
	struct continuity *continuity = &probes->continuity;
	const bool up = working || !probes->settings.interval_ms;

	if (!was_ms || !probes->settings.interval_ms)
		*continuity = (struct continuity){
			.state = up ? PATH_UP : PATH_SILENT,
			.silent = !up,
			.excused_us = now_us + PROBE_EXCUSE_US,
		};
	/* There may be a new peer to greet, or a longer interval to announce. */
	continuity->next_check_us = 0;
}

static void note_fit_peer(struct continuity *continuity, const struct probe_origin *origin)
{
	if (continuity->fit[0].sci != origin->sci)
		continuity->fit[1] = continuity->fit[0];
	continuity->fit[0] = (struct fit_peer){origin->sci, origin->at_us};
}

/* In a group, the path is of use for as long as one peer has no fault. */
static bool has_other_fit_peer(struct probes *probes, const struct probe_origin *origin)
{
	struct fit_peer *fit = probes->continuity.fit;

	if (fit[0].sci == origin->sci)
		fit[0] = fit[1];
	if (fit[0].sci == fit[1].sci || fit[1].sci == origin->sci)
		fit[1] = (struct fit_peer){0};
	return fit[0].at_us &&
	       origin->at_us < fit[0].at_us + probe_lifetime_us(interval_us(probes));
}

void continuity_hear_check(struct probes *probes, const struct cfm_check *check,
			   const struct probe_origin *origin)
{
	struct continuity *continuity = &probes->continuity;
	const enum path_state state = check->stopping        ? PATH_PEER_STOPPED
				      : check->hears_nothing ? PATH_ONE_WAY
				      : check->lan_down      ? PATH_FAR_LAN_DOWN
							     : PATH_UP;

	continuity->peer_interval_ms = check->interval_ms;
	continuity->checked_us = origin->at_us;
	continuity->replying_us = continuity->excused_us = 0;
	continuity->silent = continuity->replies_only = false;
	if (state == PATH_UP)
		note_fit_peer(continuity, origin);
	if (probes->settings.interval_ms &&
	    (state == PATH_UP || !has_other_fit_peer(probes, origin)))
		enter(probes, state);
}

/* Replies stand in for a peer that sends no checks, so that one end can be set up at a time. */
void continuity_hear_reply(struct probes *probes, const struct probe_origin *origin)
{
	struct continuity *continuity = &probes->continuity;

	continuity->replying_us = continuity->replying_us ?: origin->at_us;
	if (!probes->settings.interval_ms ||
	    origin->at_us < continuity->replying_us + probe_lifetime_us(interval_us(probes)))
		return;
	continuity->replies_only = true;
	continuity->silent = false;
	continuity->peer_interval_ms = 0;
	note_fit_peer(continuity, origin);
	enter(probes, PATH_UP);
}

/* Silence proves nothing while this end does not listen. @return When it will have lasted. */
static uint64_t silence_limit_us(struct probes *probes, const struct probe_facts *facts,
				 uint64_t now_us)
{
	struct continuity *continuity = &probes->continuity;
	const uint64_t limit_us = facts->heard_us + probe_lifetime_us(interval_us(probes));
	const bool woke_late =
		continuity->due_us && now_us > continuity->due_us + interval_us(probes);

	if (now_us >= limit_us && now_us < limit_us + PROBE_EXCUSE_US &&
	    (woke_late || facts->behind))
		continuity->excused_us =
			MAX(continuity->excused_us,
			    now_us + (woke_late ? interval_us(probes) : PROBE_RECHECK_US));
	return MAX(limit_us, continuity->excused_us);
}

static void fall_silent(struct probes *probes)
{
	struct continuity *continuity = &probes->continuity;

	continuity->silent = true;
	continuity->replying_us = 0;
	continuity->replies_only = false;
	if (continuity->state != PATH_PEER_STOPPED)
		enter(probes, PATH_SILENT);
}

static void send_check(struct probes *probes, bool lan_down)
{
	const struct probe_settings *settings = &probes->settings;
	struct continuity *continuity = &probes->continuity;
	uint8_t frame[CFM_CHECK_BYTES];

	continuity->told = (struct cfm_check){continuity->told.sequence + 1, settings->interval_ms,
					      continuity->silent, continuity->stopping, lan_down};
	for (size_t i = 0; i < settings->peer_count; i++) {
		cfm_write_check(frame, settings->sci, settings->peers[i], &continuity->told);
		probes->send(probes->context, frame, sizeof(frame), false);
		probes->counters[PROBE_CHECKS_SENT]++;
	}
}

uint64_t continuity_advance(struct probes *probes, const struct probe_facts *facts, uint64_t now_us)
{
	struct continuity *continuity = &probes->continuity;
	const uint64_t own_us = probes->settings.interval_ms * UINT64_C(1000);
	const uint64_t limit_us = silence_limit_us(probes, facts, now_us);
	const uint64_t worry_us = probe_worry_us(interval_us(probes));

	if (now_us >= limit_us)
		fall_silent(probes);

	const bool check_is_due = now_us >= continuity->next_check_us;

	if (check_is_due || continuity->told.hears_nothing != continuity->silent ||
	    continuity->told.lan_down != facts->lan_down)
		send_check(probes, facts->lan_down);
	/* On a grid, so that all links are due together, and their thread wakes once for them. */
	continuity->next_check_us = (now_us / own_us + 1) * own_us;

	uint64_t question_us =
		continuity->silent ? UINT64_MAX
				   : MAX(facts->heard_us + worry_us, continuity->next_question_us);

	if (now_us >= question_us ||
	    (check_is_due && now_us >= continuity->checked_us + worry_us)) {
		loopback_ask_all(probes, now_us);
		continuity->next_question_us = now_us + probe_hurry_us(interval_us(probes));
		question_us = MAX(question_us, continuity->next_question_us);
	}
	continuity->due_us = MIN(continuity->next_check_us, question_us);
	if (now_us < limit_us)
		continuity->due_us = MIN(continuity->due_us, limit_us);
	return continuity->due_us;
}

void probes_leave(struct probes *probes)
{
	probes->continuity.stopping = true;
	for (int i = 0; probes->settings.interval_ms && i < FAREWELL_COPIES; i++)
		send_check(probes, probes->continuity.told.lan_down);
}
