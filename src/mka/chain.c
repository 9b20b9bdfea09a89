/*
 * The key chain. Every CAK that is valid runs a participant of its own, so that the next is
 * already proven when the last one ends. SAKs are agreed under one of them, the principal.
 */
#include <openssl/crypto.h>

#include "ciphers/secret.h"
#include "src/mka/kay.h"

static void free_chain(struct participant *participant)
{
	while (participant) {
		struct participant *next = participant->next;

		secret_free(participant);
		participant = next;
	}
}

static struct participant *create_participant(const struct mka_ckn *ckn, const struct mka_key *cak)
{
	struct participant *participant = secret_alloc(sizeof(*participant));

	if (participant &&
	    mka_derive(cak, ckn->bytes, ckn->length, &participant->ick, &participant->kek)) {
		participant->ckn = *ckn;
		return participant;
	}
	secret_free(participant);
	return NULL;
}

static bool create_chain(const struct mka_cak *caks, size_t count, struct participant **chain)
{
	*chain = NULL;
	for (size_t i = count; i-- > 0;) {
		struct participant *participant = create_participant(&caks[i].ckn, &caks[i].key);

		if (!participant)
			return false;
		participant->next = *chain;
		*chain = participant;
	}
	return true;
}

static bool same_cak(const struct participant *a, const struct participant *b)
{
	return a->derived == b->derived && mka_ckn_equal(&a->ckn, &b->ckn) &&
	       CRYPTO_memcmp(&a->ick, &b->ick, sizeof(a->ick)) == 0;
}

/* Puts the participant in @p old that has the same CAK, if any, in the place of @p *fresh. */
static void carry_over(struct participant **old, struct participant **fresh)
{
	while (*old && !same_cak(*old, *fresh))
		old = &(*old)->next;
	if (!*old)
		return;

	struct participant *kept = *old;

	*old = kept->next;
	kept->next = (*fresh)->next;
	secret_free(*fresh);
	*fresh = kept;
}

bool chain_replace(struct mka *mka, const struct mka_cak *caks, size_t count)
{
	struct participant *chain;
	struct participant **place = &chain;

	if (!create_chain(caks, count, &chain)) {
		free_chain(chain);
		return false;
	}
	for (const struct mka_cak *cak = caks; *place; cak++, place = &(*place)->next) {
		carry_over(&mka->chain, place);
		(*place)->start = cak->start;
		(*place)->end = cak->end;
		(*place)->fallback = cak->fallback;
		(*place)->removed = false;
	}
	for_each_participant(participant, mka)
		participant->removed |= !participant->derived;
	*place = mka->chain;
	mka->chain = chain;
	return true;
}

bool mka_add_derived(struct mka *mka, const struct mka_ckn *ckn, const struct mka_key *cak,
		     bool authenticator)
{
	struct participant *participant = create_participant(ckn, cak);

	if (!participant)
		return false;
	participant->start = INT64_MIN;
	participant->end = INT64_MAX;
	participant->derived = ++mka->last_derived;
	participant->authenticator = authenticator;
	participant->next = mka->chain;
	mka->chain = participant;
	return true;
}

void mka_remove_derived(struct mka *mka, const struct mka_ckn *ckn, bool now)
{
	for_each_participant(participant, mka) {
		if (!participant->derived || !mka_ckn_equal(&participant->ckn, ckn))
			continue;
		participant->removed = true;
		participant->grace_end_ms = mka->now_ms + MKA_CAK_GRACE_MS;
	}
	if (now)
		mka_end_grace(mka);
}

void mka_destroy(struct mka *mka)
{
	if (mka)
		free_chain(mka->chain);
	secret_free(mka);
}

static bool is_valid(const struct mka *mka, const struct participant *participant)
{
	return !participant->removed && participant->start <= mka->unix_time &&
	       mka->unix_time < participant->end;
}

static void keep_running(struct mka *mka, struct participant *participant)
{
	struct session *session = &participant->session;

	participant->grace_end_ms = 0;
	if (participant->running || mka->now_ms < participant->rest_until_ms ||
	    !mka->random(mka->context, session->mi.bytes, sizeof(session->mi)))
		return;
	participant->running = true;
	session->has_news = true;
	participant_review(participant, &mka->settings, mka->now_ms);
}

/*
 * Whether there is a valid CAK to move to, but none that all the members have yet. A key that has
 * only just started gets a hello to find them, before the fallback will do.
 */
static bool awaits_successor(const struct mka *mka, const struct participant *leaving)
{
	bool early = mka->now_ms + MKA_CAK_GRACE_MS <
		     leaving->grace_end_ms + mka->settings.times.hello_ms;
	bool awaits = false;

	for_each_participant(participant, mka) {
		if (!is_valid(mka, participant))
			continue;
		if (participant->session.member_count < leaving->session.member_count)
			awaits = true;
		else if (!participant->fallback || !early)
			return false;
	}
	return awaits;
}

static bool has_successor(const struct mka *mka)
{
	for_each_participant(participant, mka)
		if (is_valid(mka, participant) && participant->session.member_count)
			return true;
	return false;
}

/* Two sites never reload at one instant, nor do their clocks agree. @return true if it stopped. */
static bool wind_down(struct mka *mka, struct participant *participant)
{
	if (!participant->grace_end_ms)
		participant->grace_end_ms = mka->now_ms + MKA_CAK_GRACE_MS;

	bool stops = participant->running && (mka->now_ms >= participant->grace_end_ms ||
					      !awaits_successor(mka, participant));

	/* In a handover its SAK stays in use for a moment, so there is nothing to tell. */
	if (stops && !has_successor(mka))
		kay_say_farewell(mka, participant);
	if (stops)
		participant_stop(participant);
	deadline_follow_cak(mka, participant);
	return stops;
}

void mka_end_grace(struct mka *mka)
{
	for_each_participant(participant, mka) {
		if (participant->grace_end_ms) {
			kay_say_farewell(mka, participant);
			participant_stop(participant);
			deadline_follow_cak(mka, participant);
		}
	}
	for_each_sak(installed, mka)
		if (installed->deadline_ms != NEVER)
			installed->deadline_ms = mka->now_ms;
}

static void free_removed(struct participant **place)
{
	while (*place) {
		struct participant *participant = *place;

		if (participant->removed && !participant->running) {
			*place = participant->next;
			secret_free(participant);
		} else {
			place = &participant->next;
		}
	}
}

void chain_advance(struct mka *mka)
{
	bool ended = false;

	for_each_participant(participant, mka)
		if (participant->running)
			participant_review(participant, &mka->settings, mka->now_ms);
	for_each_participant(participant, mka) {
		if (is_valid(mka, participant))
			keep_running(mka, participant);
		else
			ended |= wind_down(mka, participant);
	}
	free_removed(&mka->chain);
	chain_choose_principal(mka);

	/* SAKs may outlive their CAK only to be replaced under another. */
	if (ended && !mka->principal)
		saks_clear(mka);
}

static int compare_servers(const struct mka *mka, const struct peer *a, const struct peer *b)
{
	const struct mka_settings *own = &mka->settings;

	return compare_claims(a ? a->priority : own->priority, a ? a->sci : own->sci,
			      b ? b->priority : own->priority, b ? b->sci : own->sci);
}

/*
 * All sites see the members, the order of handshakes and the server alike, so those come first.
 * The rest comes from the site file, and counts only at the key server: the others follow it to
 * whichever CAK it distributes under.
 */
static bool is_no_worse(const struct mka *mka, const struct participant *a,
			const struct participant *b)
{
	int servers = compare_servers(mka, a->session.server, b->session.server);

	if (a->session.member_count != b->session.member_count)
		return a->session.member_count > b->session.member_count;
	if (a->derived != b->derived)
		return a->derived > b->derived;
	if (servers != 0)
		return servers < 0;
	if (a->fallback != b->fallback)
		return b->fallback;
	return a->start >= b->start;
}

/* Whether a SAK that we hold as the latest came from this participant's key server. */
static bool gave_latest(const struct mka *mka, const struct participant *participant)
{
	const struct peer *server = participant->session.server;

	return server && mka->latest && mka_mi_equal(&server->mi, &mka->latest->sak.ki.server);
}

void chain_choose_principal(struct mka *mka)
{
	struct participant *best = NULL;

	for_each_participant(participant, mka)
		if (participant->session.member_count &&
		    (!best || is_no_worse(mka, participant, best)))
			best = participant;
	mka->principal = best;
	if (!best || !best->session.server)
		return;
	for_each_participant(participant, mka)
		if (gave_latest(mka, participant) &&
		    participant->session.server->sci == best->session.server->sci)
			mka->principal = participant;
}
