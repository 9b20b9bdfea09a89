/*
 * Which live peers are members, and which of them is key server. Every participant decides from
 * what all can hear, and from nothing that depends on the order of arrival, so they decide alike.
 */
#include <sys/param.h>

#include "src/mka/participant.h"

bool peer_is_our_twin(const struct peer *peer, const struct mka_settings *settings)
{
	return peer->sci == settings->sci ||
	       (peer->extension.present && peer->extension.gateway == settings->gateway);
}

/* A peer that has restarted is live under two MIs for a while. The later one speaks for it. */
static bool is_superseded(const struct participant *participant, const struct peer *peer)
{
	for_each_peer(other, participant)
		if (other->sci == peer->sci && other->live_order > peer->live_order)
			return true;
	return false;
}

int compare_claims(uint8_t priority, uint64_t sci, uint8_t other_priority, uint64_t other_sci)
{
	if (priority != other_priority)
		return priority - other_priority;
	return (sci > other_sci) - (sci < other_sci);
}

/* Whether it sends with a SAK, or did so until it restarted a moment ago. */
static bool is_at_work(const struct participant *participant, const struct peer *peer)
{
	for_each_peer(each, participant)
		if (each->sci == peer->sci && each->live_order &&
		    (each->use.keys[0].transmits || each->use.keys[1].transmits))
			return true;
	return false;
}

/* A newcomer displaces nobody. Among equals, the worse claim to be key server stays out. */
static size_t least_entitled(const struct participant *participant, const bool admitted[])
{
	const struct peer *peers = participant->session.peers, *least = NULL;
	bool least_works = true;

	for_each_peer(peer, participant) {
		if (!admitted[peer - peers])
			continue;

		const bool works = is_at_work(participant, peer);

		if (!least || works < least_works ||
		    (works == least_works &&
		     compare_claims(peer->priority, peer->sci, least->priority, least->sci) > 0)) {
			least = peer;
			least_works = works;
		}
	}
	return least - peers;
}

static void choose_members(struct participant *participant, const struct mka_settings *settings)
{
	struct session *session = &participant->session;
	bool admitted[MKA_MAX_HEARD] = {false};
	size_t refusals = 0;

	session->member_count = 0;
	session->duplicate_sci = session->looped = false;
	session->turned_away = NULL;
	for_each_peer(peer, participant) {
		if (!peer->live_order)
			continue;
		if (peer_is_our_twin(peer, settings)) {
			session->duplicate_sci |= peer->sci == settings->sci;
			session->looped |= peer->sci != settings->sci;
		} else if (!is_superseded(participant, peer)) {
			admitted[peer - session->peers] = true;
			session->member_count++;
		}
	}
	for (; session->member_count > MKA_MAX_PEERS; session->member_count--) {
		const size_t index = least_entitled(participant, admitted);

		admitted[index] = false;
		session->turned_away = &session->peers[index];
	}
	for (size_t i = 0; i < session->peer_count; i++) {
		session->has_news |= admitted[i] != session->peers[i].member;
		session->peers[i].member = admitted[i];
		refusals += admitted[i] && session->peers[i].has_no_room;
	}
	session->shut_out = 2 * refusals > session->member_count;
}

/* 802.1X 9.5: after EAP, the authenticator is the key server. */
uint8_t participant_priority(const struct participant *participant,
			     const struct mka_settings *settings)
{
	if (!participant->derived)
		return settings->priority;
	return participant->authenticator ? MIN(settings->priority, MKA_NEVER_SERVES - 1)
					  : MKA_NEVER_SERVES;
}

/* 802.1X 9.5: the lowest priority number wins, and then the lowest SCI. */
static void elect(struct participant *participant, const struct mka_settings *settings)
{
	struct session *session = &participant->session;
	const uint8_t priority = participant_priority(participant, settings);
	const struct peer *best = NULL;

	for_each_member(peer, participant)
		if (peer->offers_to_serve &&
		    (!best ||
		     compare_claims(peer->priority, peer->sci, best->priority, best->sci) < 0))
			best = peer;

	/* One that is shut out would draw each member that restarts into a group of its own. */
	bool serves =
		priority != MKA_NEVER_SERVES && !session->shut_out &&
		(!best || compare_claims(priority, settings->sci, best->priority, best->sci) < 0);

	session->has_news |= serves != session->serves;
	session->serves = serves;
	session->server = serves ? NULL : best;
}

void group_review(struct participant *participant, const struct mka_settings *settings)
{
	choose_members(participant, settings);
	elect(participant, settings);
}
