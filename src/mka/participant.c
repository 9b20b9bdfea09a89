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
static const uint64_t *echo_sent_ms(const struct session *session, const struct mka_times *times,
				    const struct mkpdu_peer_list *list, uint64_t now_ms)
{
	for (size_t i = 0; i < list->count; i++) {
		uint32_t mn = list->peers[i].mn;
		const uint64_t *sent_ms = &session->sent_ms[mn % PARTICIPANT_RECENT_MNS];

		if (mka_mi_equal(&list->peers[i].mi, &session->mi) && mn >= 1 &&
		    mn <= session->mn && session->mn - mn < PARTICIPANT_RECENT_MNS &&
		    now_ms - *sent_ms < times->life_ms)
			return sent_ms;
	}
	return NULL;
}

bool participant_is_in(const struct participant *participant, const struct mka_settings *settings,
		       const struct mkpdu_peer_list *list, uint64_t now_ms)
{
	return echo_sent_ms(&participant->session, &settings->times, list, now_ms);
}

static void remove_peer(struct session *session, struct peer *peer)
{
	session->peer_count--;
	memmove(peer, peer + 1, (session->peers + session->peer_count - peer) * sizeof(*peer));
}

/* Replayed MKPDUs make potential peers, so these give way first. A member never does. */
static bool gives_way_before(const struct peer *peer, const struct peer *other)
{
	if (!peer->live_order != !other->live_order)
		return !peer->live_order;
	return peer->expires_ms < other->expires_ms;
}

static void make_room(struct session *session)
{
	struct peer *least = NULL;

	if (session->peer_count < MKA_MAX_HEARD)
		return;
	for (struct peer *peer = session->peers; peer < session->peers + MKA_MAX_HEARD; peer++)
		if (!peer->member && (!least || gives_way_before(peer, least)))
			least = peer;
	remove_peer(session, least);
}

static struct peer *add_peer(struct session *session, const struct mkpdu *mkpdu)
{
	make_room(session);

	struct peer *peer = &session->peers[session->peer_count++];

	for (; peer > session->peers && peer[-1].sci < mkpdu->sci; peer--)
		*peer = peer[-1];
	*peer = (struct peer){.mi = mkpdu->mi, .sci = mkpdu->sci, .fresh_from = UINT64_MAX};
	session->has_news = true;
	return peer;
}

static void copy_claims(struct peer *peer, const struct session *session,
			const struct mka_settings *settings, const struct mkpdu *mkpdu)
{
	peer->priority = mkpdu->priority;
	peer->offers_to_serve = mkpdu->key_server;
	peer->use = mkpdu->use;
	peer->extension = mkpdu->extension;
	peer->version = mkpdu->version;
	peer->capability = mkpdu->capability;
	peer->counts_us = mkpdu_lists(&mkpdu->live, &session->mi);
	peer->has_no_room = !peer->counts_us && mkpdu->live.count >= MKA_MAX_PEERS;

	/* A peer may announce its suites in only some of its MKPDUs. */
	if (mkpdu->suites.count == 0)
		return;
	peer->announces = true;
	peer->announces_our_suite = false;
	for (size_t i = 0; i < mkpdu->suites.count; i++)
		peer->announces_our_suite |= mkpdu->suites.ids[i] == settings->suite->id;
}

/* @return Whether the MKPDU proves its sender live. */
static bool update_liveness(struct participant *participant, const struct mka_settings *settings,
			    struct peer *peer, uint64_t now_ms, const struct mkpdu *mkpdu)
{
	struct session *session = &participant->session;
	const struct mka_times *times = &settings->times;
	const uint64_t *sent_ms = echo_sent_ms(session, times, &mkpdu->live, now_ms);

	if (!sent_ms)
		sent_ms = echo_sent_ms(session, times, &mkpdu->potential, now_ms);

	/* A farewell needs no echo: however late it comes, that MI has gone for good. */
	if (mkpdu->extension.leaving) {
		peer->left = true;
		peer->live_order = 0;
		sent_ms = NULL;
	}

	/* A CAK that is no longer valid keeps the peers that it has, and admits nobody. */
	if (!peer->live_order && (!sent_ms || participant->grace_end_ms)) {
		peer->expires_ms = now_ms + times->life_ms;
		return false;
	}
	if (!sent_ms)
		return false;
	if (!peer->live_order)
		peer->live_order = ++session->last_live_order;

	/* 802.1X 9.4.3: a peer that no longer hears us expires too, however much it sends. */
	peer->expires_ms = MIN(*sent_ms + times->hello_ms, now_ms) + times->life_ms;
	peer->echoed_ms = *sent_ms;
	copy_claims(peer, session, settings, mkpdu);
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

static void note_slow_hello(struct participant *participant, const struct mka_times *times,
			    uint64_t now_ms, const struct mkpdu *mkpdu)
{
	if (!mka_mi_equal(&participant->lapsed.mi, &mkpdu->mi))
		return;
	if (mkpdu->mn == participant->lapsed.mn + 1) {
		participant->slow_sci = mkpdu->sci;
		participant->slow_until_ms = now_ms + 5 * times->life_ms;
	}
	participant->lapsed = (struct mkpdu_peer){0};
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
	if (known && (mkpdu->mn <= known->mn || mkpdu->sci != known->sci || known->left))
		return MKA_MKPDUS_REPLAYED;

	struct peer *peer =
		known ? &session->peers[known - session->peers] : add_peer(session, mkpdu);

	note_fresh_saks(session, peer, mkpdu);
	note_missed_saks(participant, mkpdu);
	note_slow_hello(participant, &settings->times, now_ms, mkpdu);
	peer->mn = mkpdu->mn;
	peer->heard_ms = now_ms;
	session->has_news |= ++peer->unanswered >= INSISTENT_MKPDUS;
	if (!peer->live_order)
		peer->priority = mkpdu->priority;
	if (update_liveness(participant, settings, peer, now_ms, mkpdu))
		*proven = peer;
	group_review(participant, settings);
	return session->turned_away && peer->live_order && !peer->member ? MKA_MKPDUS_NO_ROOM
									 : MKA_MKPDUS_ACCEPTED;
}

void participant_review(struct participant *participant, const struct mka_settings *settings,
			uint64_t now_ms)
{
	struct session *session = &participant->session;
	bool had_members = session->member_count;

	for (size_t i = session->peer_count; i-- > 0;) {
		struct peer *peer = &session->peers[i];

		if (now_ms < peer->expires_ms)
			continue;
		/* One that expires because it does not hear us has not been silent. */
		if (peer->member &&
		    now_ms - peer->heard_ms > settings->times.life_ms - settings->times.hello_ms)
			participant->lapsed = (struct mkpdu_peer){peer->mi, peer->mn};
		remove_peer(session, peer);
	}
	group_review(participant, settings);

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
