/*
 * A message carries its own time and purpose, and the reply brings them back.
 *
 * A trial is a long message that the carrier may not bear. A short escort follows each one. If
 * only escorts come back there is a black hole, and a peer that gets only the escort knows why a PN
 * is missing.
 */
#include "src/probe/loopback.h"

#include <sys/param.h>

#include "src/probe/timing.h"

enum purpose {
	PURPOSE_PLAIN = 0xc0,
	PURPOSE_TRIAL,
	PURPOSE_ESCORT,
	PURPOSE_SURVEY_ESCORT,
};

enum {
	/* On a slow link, both ends' surveys and their replies take a fiftieth of the rate. */
	SURVEY_RATE_SHARE = 100
};

/* @return Its transaction. */
static uint32_t ask(struct probes *probes, uint64_t peer, size_t length, enum purpose purpose,
		    uint64_t now_us)
{
	const struct cfm_loopback message = {++probes->loopback.transaction, purpose, now_us};
	uint8_t frame[CFM_MAX_FRAME_BYTES];

	length = MIN(MAX(length, MIN_FRAME_BYTES), sizeof(frame));
	cfm_write_loopback(frame, length, probes->settings.sci, peer, &message);
	probes->send(probes->context, frame, length, purpose != PURPOSE_PLAIN);
	probes->counters[PROBE_LOOPBACKS_SENT]++;
	return message.transaction;
}

void loopback_ask_all(struct probes *probes, uint64_t now_us)
{
	for (size_t i = 0; i < probes->settings.peer_count; i++)
		ask(probes, probes->settings.peers[i], MIN_FRAME_BYTES, PURPOSE_PLAIN, now_us);
}

bool probes_see_black_hole(const struct probes *probes)
{
	return probes->loopback.short_replies >= PROBE_BLACK_HOLE_REPLIES;
}

static uint64_t survey_period_us(const struct probes *probes)
{
	const struct probe_settings *settings = &probes->settings;
	const bool in_doubt = probes->loopback.short_replies > 1 && !probes_see_black_hole(probes);
	const uint64_t on_wire_us =
		settings->rate ? settings->full_frame * UINT64_C(8000000) / settings->rate : 0;

	return MAX(in_doubt ? PROBE_DOUBT_US : PROBE_SURVEY_US,
		   roundup(SURVEY_RATE_SHARE * on_wire_us, PROBE_DOUBT_US));
}

uint64_t loopback_survey(struct probes *probes, uint64_t now_us)
{
	const struct probe_settings *settings = &probes->settings;
	const struct fit_peer *peer = &probes->continuity.fit[0];
	struct loopback *loopback = &probes->loopback;

	if (probes->continuity.state != PATH_UP || !peer->at_us)
		return UINT64_MAX;
	if (now_us >= loopback->surveyed_us + survey_period_us(probes)) {
		/* On a grid, like the checks. */
		loopback->surveyed_us = now_us - now_us % PROBE_DOUBT_US;
		if (settings->full_frame)
			ask(probes, peer->sci, settings->full_frame, PURPOSE_TRIAL, now_us);
		ask(probes, peer->sci, MIN_FRAME_BYTES,
		    settings->full_frame ? PURPOSE_SURVEY_ESCORT : PURPOSE_PLAIN, now_us);
	}
	return loopback->surveyed_us + survey_period_us(probes);
}

void probes_echo(struct probes *probes, const struct echo *echo, uint64_t now_us)
{
	struct loopback *loopback = &probes->loopback;
	const uint32_t transaction = ask(probes, echo->peer, echo->length,
					 echo->bare ? PURPOSE_TRIAL : PURPOSE_PLAIN, now_us);

	if (echo->bare)
		ask(probes, echo->peer, MIN_FRAME_BYTES, PURPOSE_ESCORT, now_us);
	loopback->echoes[loopback->next_echo++ % PROBE_MAX_ECHOES] =
		(struct echo_slot){echo->ticket, transaction, 0};
}

uint64_t probes_echo_time(const struct probes *probes, uint64_t ticket)
{
	for (size_t i = 0; i < PROBE_MAX_ECHOES; i++)
		if (probes->loopback.echoes[i].ticket == ticket)
			return probes->loopback.echoes[i].rtt_us;
	return 0;
}

/* In a group, other peers' trials may come between a trial and its escort. */
static bool has_trial(const struct loopback *loopback, uint64_t sci, uint32_t transaction)
{
	for (size_t i = 0; i < PROBE_MAX_PEERS; i++)
		if (loopback->trials[i].sci == sci &&
		    loopback->trials[i].transaction == transaction)
			return true;
	return false;
}

void loopback_answer(struct probes *probes, uint8_t *frame, size_t length,
		     const struct cfm_loopback *message, const struct probe_origin *origin)
{
	struct loopback *loopback = &probes->loopback;

	if (message->purpose == PURPOSE_TRIAL)
		loopback->trials[loopback->next_trial++ % PROBE_MAX_PEERS] =
			(struct trial){origin->sci, message->transaction};
	if (message->purpose == PURPOSE_ESCORT || message->purpose == PURPOSE_SURVEY_ESCORT)
		loopback->trials_lost +=
			!has_trial(loopback, origin->sci, message->transaction - 1);

	if (origin->at_us >= loopback->answers_since_us + PROBE_ANSWERS_US) {
		loopback->answers_since_us = origin->at_us;
		loopback->answers = 0;
	}
	if (loopback->answers == PROBE_ANSWERS) {
		probes->counters[PROBE_IGNORED]++;
		return;
	}
	loopback->answers++;
	cfm_turn_round(frame, probes->settings.sci);
	probes->send(probes->context, frame, length, origin->bare);
	probes->counters[PROBE_LOOPBACKS_ANSWERED]++;
}

void loopback_hear_reply(struct probes *probes, size_t length, const struct cfm_loopback *reply,
			 const struct probe_origin *origin)
{
	struct loopback *loopback = &probes->loopback;
	const uint64_t rtt_us = origin->at_us > reply->sent_us ? origin->at_us - reply->sent_us : 1;

	if (reply->purpose < PURPOSE_PLAIN || reply->purpose > PURPOSE_SURVEY_ESCORT)
		return;
	if (length == MIN_FRAME_BYTES)
		loopback->rtt_us = rtt_us;
	if (reply->purpose == PURPOSE_TRIAL && length >= probes->settings.full_frame)
		loopback->short_replies = 0;
	if (reply->purpose == PURPOSE_SURVEY_ESCORT && !probes_see_black_hole(probes))
		loopback->short_replies++;
	for (size_t i = 0; i < PROBE_MAX_ECHOES; i++)
		if (loopback->echoes[i].transaction == reply->transaction)
			loopback->echoes[i].rtt_us = rtt_us;
}
