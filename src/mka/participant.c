#include "src/mka/participant.h"

#include <sys/param.h>

enum {
	/* More MKPDUs than a peer sends between two of our hellos, unless it misses us. */
	INSISTENT_MKPDUS = MKA_HELLO_MS / MKA_BOUNDED_HELLO_MS + 1
};

void participant_stop(struct participant *participant)
{
	participant->running = false;
	memset(&participant->session, 0, sizeof(participant->session));
}

const struct peer *participant_find(const struct participant *participant, const struct mka_mi *mi)
{
	for_each_peer(peer, participant)
		if (mka_mi_equal(&peer->mi, mi))
			return peer;
	return NULL;
}

const struct mkpdu_key_use *peer_use_of(const struct peer *peer, const struct mka_ki *ki)
{
	/* Either slot: wpa_supplicant keeps its current key in the old one. */
	for (const struct mkpdu_key_use *use = peer->use.keys; use < peer->use.keys + 2; use++)
		if ((use->receives || use->transmits) && mka_ki_equal(&use->ki, ki))
			return use;
	return NULL;
}

/* 802.1X 9.4.2: only an echo of a recent MN proves that an MKPDU is no replay. */
static const uint64_t *echo_sent_ms(const struct session *session,
				    const struct mkpdu_peer_list *list, uint64_t now_ms)
{
	for (size_t i = 0; i < list->count; i++) {
		uint32_t mn = list->peers[i].mn;
		const uint64_t *sent_ms = &session->sent_ms[mn % PARTICIPANT_RECENT_MNS];

		if (mka_mi_equal(&list->peers[i].mi, &session->mi) && mn >= 1 &&
		    mn <= session->mn && session->mn - mn < PARTICIPANT_RECENT_MNS &&
		    now_ms - *sent_ms < MKA_LIFE_MS)
			return sent_ms;
	}
	return NULL;
}

bool participant_is_in(const struct participant *participant, const struct mkpdu_peer_list *list,
		       uint64_t now_ms)
{
	return echo_sent_ms(&participant->session, list, now_ms);
}

static void remove_peer(struct session *session, struct peer *peer)
{
	session->peer_count--;
	memmove(peer, peer + 1, (session->peers + session->peer_count - peer) * sizeof(*peer));
}

/* Replayed MKPDUs make potential peers, so these give way. A live one never does. */
static bool make_room(struct session *session)
{
	struct peer *oldest = NULL;

	if (session->peer_count < MKA_MAX_PEERS)
		return true;
	for (struct peer *peer = session->peers; peer < session->peers + MKA_MAX_PEERS; peer++)
		if (!peer->live_order && (!oldest || peer->expires_ms < oldest->expires_ms))
			oldest = peer;
	if (oldest)
		remove_peer(session, oldest);
	return oldest;
}

static struct peer *add_peer(struct session *session, const struct mkpdu *mkpdu)
{
	if (!make_room(session))
		return NULL;

	struct peer *peer = &session->peers[session->peer_count++];

	for (; peer > session->peers && peer[-1].sci < mkpdu->sci; peer--)
		*peer = peer[-1];
	*peer = (struct peer){.mi = mkpdu->mi, .sci = mkpdu->sci, .fresh_from = UINT64_MAX};
	session->has_news = true;
	return peer;
}

/* A peer that has restarted is live under two MIs for a while. The later one speaks for it. */
static bool is_superseded(const struct participant *participant, const struct peer *peer)
{
	for_each_peer(other, participant)
		if (other->sci == peer->sci && other->live_order > peer->live_order)
			return true;
	return false;
}

static void count_members(struct participant *participant, uint64_t own_sci)
{
	struct session *session = &participant->session;

	session->member_count = 0;
	session->duplicate_sci = false;
	for (size_t i = 0; i < session->peer_count; i++) {
		struct peer *peer = &session->peers[i];
		bool member = peer->live_order && peer->sci != own_sci &&
			      !is_superseded(participant, peer);

		session->has_news |= member != peer->member;
		peer->member = member;
		session->member_count += member;
		session->duplicate_sci |= peer->live_order && peer->sci == own_sci;
	}
}

int compare_claims(uint8_t priority, uint64_t sci, uint8_t other_priority, uint64_t other_sci)
{
	if (priority != other_priority)
		return priority - other_priority;
	return (sci > other_sci) - (sci < other_sci);
}

/* 802.1X 9.5: the lowest priority number wins, and then the lowest SCI. */
static void elect(struct participant *participant, const struct mka_settings *settings)
{
	struct session *session = &participant->session;
	const struct peer *best = NULL;

	for_each_member(peer, participant)
		if (peer->offers_to_serve &&
		    (!best ||
		     compare_claims(peer->priority, peer->sci, best->priority, best->sci) < 0))
			best = peer;

	bool serves = settings->priority != MKA_NEVER_SERVES &&
		      (!best || compare_claims(settings->priority, settings->sci, best->priority,
					       best->sci) < 0);

	session->has_news |= serves != session->serves;
	session->serves = serves;
	session->server = serves ? NULL : best;
}

/* @return Whether the MKPDU proves its sender live. */
static bool update_liveness(struct participant *participant, struct peer *peer, uint64_t now_ms,
			    const struct mkpdu *mkpdu)
{
	struct session *session = &participant->session;
	const uint64_t *sent_ms = echo_sent_ms(session, &mkpdu->live, now_ms);

	if (!sent_ms)
		sent_ms = echo_sent_ms(session, &mkpdu->potential, now_ms);

	/* A CAK that is no longer valid keeps the peers that it has, and admits nobody. */
	if (!peer->live_order && (!sent_ms || participant->grace_end_ms)) {
		peer->expires_ms = now_ms + MKA_LIFE_MS;
		return false;
	}
	if (!sent_ms)
		return false;
	if (!peer->live_order)
		peer->live_order = ++session->last_live_order;

	/* 802.1X 9.4.3: a peer that no longer hears us expires too, however much it sends. */
	uint64_t heard_us_ms = *sent_ms + MKA_HELLO_MS;

	peer->expires_ms = (heard_us_ms < now_ms ? heard_us_ms : now_ms) + MKA_LIFE_MS;
	peer->priority = mkpdu->priority;
	peer->offers_to_serve = mkpdu->key_server;
	peer->use = mkpdu->use;
	peer->echoed_ms = *sent_ms;
	return true;
}

/* The number after the last SAK of its own that an MKPDU's sender sends with, or also holds. */
static uint64_t number_after_use(const struct mkpdu *mkpdu, bool or_receives)
{
	uint64_t number = 0;

	for (const struct mkpdu_key_use *use = mkpdu->use.keys; use < mkpdu->use.keys + 2; use++)
		if ((use->transmits || (or_receives && use->receives)) &&
		    mka_mi_equal(&use->ki.server, &mkpdu->mi) && use->ki.number >= number)
			number = use->ki.number + UINT64_C(1);
	return number;
}

/*
 * Some key servers offer a restarted member the SAK that it had, and it would start again at PN 1.
 * We send with a SAK only after an MKPDU has shown the server doing so. So a SAK is fresh if no
 * such MKPDU is older than this run. One that lists our MI is newer, and it vouches for the SAKs
 * that it does not show as sending, and for those that its direct predecessor did not. A SAK needs
 * that proof, so no loss, delay or replay of MKPDUs can make an old one pass.
 */
static void note_fresh_saks(const struct session *session, struct peer *peer,
			    const struct mkpdu *mkpdu)
{
	const uint64_t unsent_from = number_after_use(mkpdu, false);

	if (mkpdu_lists(&mkpdu->live, &session->mi) ||
	    mkpdu_lists(&mkpdu->potential, &session->mi)) {
		peer->fresh_from = MIN(peer->fresh_from, unsent_from);
		if (mkpdu->mn == peer->mn + 1)
			peer->fresh_from = MIN(peer->fresh_from, peer->unsent_from);
	}
	peer->unsent_from = unsent_from;
}

/*
 * For a server that stops sending with a SAK and later takes it up again, we also refuse what it
 * held while we were no member. That is kept apart from the peer, which silence would erase.
 */
static void note_missed_saks(struct participant *participant, const struct mkpdu *mkpdu)
{
	const uint64_t after = number_after_use(mkpdu, true);
	struct mka_ki *missed = NULL;

	if (after == 0 || mkpdu_lists(&mkpdu->live, &participant->session.mi))
		return;
	for (size_t i = 0; i < PARTICIPANT_SERVERS_REMEMBERED; i++)
		if (mka_mi_equal(&participant->missed[i].server, &mkpdu->mi))
			missed = &participant->missed[i];
	if (missed) {
		missed->number = MAX(missed->number, after - 1);
		return;
	}
	participant->missed[participant->missed_count++ % PARTICIPANT_SERVERS_REMEMBERED] =
		(struct mka_ki){mkpdu->mi, after - 1};
}

bool participant_finds_fresh(const struct participant *participant, const struct peer *server,
			     uint32_t key_number)
{
	for (size_t i = 0; i < PARTICIPANT_SERVERS_REMEMBERED; i++)
		if (mka_mi_equal(&participant->missed[i].server, &server->mi) &&
		    key_number <= participant->missed[i].number)
			return false;
	return key_number >= server->fresh_from;
}

enum mka_counter participant_hear(struct participant *participant,
				  const struct mka_settings *settings, uint64_t now_ms,
				  const struct mkpdu *mkpdu, const struct peer **proven)
{
	struct session *session = &participant->session;
	const struct peer *known = participant_find(participant, &mkpdu->mi);

	*proven = NULL;
	if (mka_mi_equal(&mkpdu->mi, &session->mi)) {
		/* 802.1X 9.4.2 gives up an MI that another uses. Our own frame is no such case. */
		if (mkpdu->sci != settings->sci || mkpdu->mn > session->mn)
			participant_stop(participant);
		return MKA_MKPDUS_REPLAYED;
	}
	if (known && (mkpdu->mn <= known->mn || mkpdu->sci != known->sci))
		return MKA_MKPDUS_REPLAYED;

	struct peer *peer =
		known ? &session->peers[known - session->peers] : add_peer(session, mkpdu);

	if (!peer)
		return MKA_MKPDUS_NO_ROOM;
	note_fresh_saks(session, peer, mkpdu);
	note_missed_saks(participant, mkpdu);
	peer->mn = mkpdu->mn;
	session->has_news |= ++peer->unanswered >= INSISTENT_MKPDUS;
	if (!peer->live_order)
		peer->priority = mkpdu->priority;
	if (update_liveness(participant, peer, now_ms, mkpdu))
		*proven = peer;
	count_members(participant, settings->sci);
	elect(participant, settings);
	return MKA_MKPDUS_ACCEPTED;
}

void participant_review(struct participant *participant, const struct mka_settings *settings,
			uint64_t now_ms)
{
	struct session *session = &participant->session;
	bool had_members = session->member_count;

	for (size_t i = session->peer_count; i-- > 0;)
		if (now_ms >= session->peers[i].expires_ms)
			remove_peer(session, &session->peers[i]);
	count_members(participant, settings->sci);
	elect(participant, settings);

	/* A server that never missed us would see no cause for a new SAK, but for a new MI. */
	if (had_members && !session->member_count)
		participant_stop(participant);
}

void participant_sent(struct participant *participant, uint64_t now_ms)
{
	struct session *session = &participant->session;

	session->has_news = false;
	session->sent_ms[++session->mn % PARTICIPANT_RECENT_MNS] = now_ms;
	for (size_t i = 0; i < session->peer_count; i++)
		session->peers[i].unanswered = 0;
	if (participant->credit_ms < now_ms)
		participant->credit_ms = now_ms;
	participant->credit_ms += PARTICIPANT_INTERVAL_MS;
	if (session->mn == UINT32_MAX)
		participant_stop(participant);
}

bool participant_take_once(struct participant *participant, const struct mka_ki *ki)
{
	for (size_t i = 0; i < PARTICIPANT_SERVERS_REMEMBERED; i++) {
		struct mka_ki *taken = &participant->taken[i];

		if (!mka_mi_equal(&taken->server, &ki->server))
			continue;
		if (ki->number <= taken->number)
			return false;
		*taken = *ki;
		return true;
	}

	/* A server may be forgotten only with the MI to which it gave its SAKs. */
	if (participant->session.servers_met++ == PARTICIPANT_SERVERS_REMEMBERED) {
		participant_stop(participant);
		return false;
	}
	participant->taken[participant->taken_count++ % PARTICIPANT_SERVERS_REMEMBERED] = *ki;
	return true;
}
