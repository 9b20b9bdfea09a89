/* A tick of key agreement: frames in, decisions, frames out. */
#include "ciphers/secret.h"
#include "src/mka/kay.h"

struct mka *mka_create(mka_random_fn *random, mka_send_fn *send, void *context)
{
	struct mka *mka = secret_alloc(sizeof(*mka));

	if (mka) {
		mka->random = random;
		mka->send = send;
		mka->context = context;
	}
	return mka;
}

bool mka_configure(struct mka *mka, const struct mka_settings *settings, const struct mka_cak *caks,
		   size_t cak_count)
{
	if (!chain_replace(mka, caks, cak_count))
		return false;
	if (settings->suite != mka->settings.suite || settings->sci != mka->settings.sci ||
	    settings->confidentiality != mka->settings.confidentiality) {
		saks_clear(mka);
		for_each_participant(participant, mka) {
			kay_say_farewell(mka, participant);
			participant_stop(participant);
		}
		mka->principal = NULL;
		mka->refusal = (struct clue){0};
	}
	mka->settings = *settings;
	return true;
}

static enum mka_counter hear(struct mka *mka, struct participant *participant,
			     const struct mkpdu *mkpdu, struct mka_heard *heard)
{
	const struct peer *known = participant_find(participant, &mkpdu->mi);
	const bool was_member = known && known->member;
	const struct peer *peer; /* The sender, if this MKPDU proves it live. */
	enum mka_counter outcome =
		participant_hear(participant, &mka->settings, mka->now_ms, mkpdu, &peer);

	chain_choose_principal(mka);
	if (was_member && mkpdu->extension.leaving && outcome == MKA_MKPDUS_ACCEPTED)
		belief_see_off(mka, participant, mkpdu->sci);
	*heard = (struct mka_heard){outcome == MKA_MKPDUS_ACCEPTED, peer && peer->member, mkpdu->mi,
				    mkpdu->ckn};
	if (peer && peer->member) {
		saks_hear(mka, participant, peer);
		deadline_follow_server(mka, mkpdu);
		if (mkpdu->sak.present)
			member_hear_sak(mka, participant, peer, mkpdu);
	}
	return outcome;
}

/* 802.1X 11.11.2. Two participants have one CKN while a CAK is replaced under the same name. */
static enum mka_counter authenticate(struct mka *mka, const struct mkpdu *mkpdu,
				     const uint8_t *frame, struct mka_heard *heard)
{
	bool named = false;

	for_each_participant(participant, mka) {
		if (!participant->running || !mka_ckn_equal(&participant->ckn, &mkpdu->ckn))
			continue;
		if (mkpdu_is_authentic(mkpdu, frame, &participant->ick))
			return hear(mka, participant, mkpdu, heard);
		named = true;
	}
	if (named) {
		clue_note(mka, &mka->wrong_cak);
		return MKA_MKPDUS_BAD_ICV;
	}
	clue_note(mka, &mka->unknown_ckn);
	mka->last_unknown_ckn = mkpdu->ckn;
	return MKA_MKPDUS_UNKNOWN_CKN;
}

struct mka_heard mka_receive(struct mka *mka, uint64_t now_ms, const uint8_t *frame, size_t length)
{
	struct mkpdu mkpdu;
	struct mka_heard heard = {0};
	enum mkpdu_form form = mkpdu_decode(frame, length, &mkpdu);

	mka->now_ms = now_ms;
	if (form == MKPDU_WELL_FORMED)
		mka->counters[authenticate(mka, &mkpdu, frame, &heard)]++;
	else
		mka->counters[form == MKPDU_MALFORMED ? MKA_MKPDUS_MALFORMED
						      : MKA_MKPDUS_NOT_MKA]++;
	return heard;
}

void mka_advance(struct mka *mka, uint64_t now_ms, int64_t unix_time)
{
	mka->now_ms = now_ms;
	mka->unix_time = unix_time;
	request_advance(mka);
	chain_advance(mka);
	saks_expire(mka);
	saks_advance(mka);
	server_advance(mka);
	for_each_sak(installed, mka)
		delay_advance(mka, installed);
	deadline_watch_rekey(mka);
}

/* Hellos come faster whenever the loss of one would cost time, or a peer. */
static uint64_t hello_ms(const struct mka *mka, const struct participant *participant)
{
	const struct mka_times *times = &mka->settings.times;
	const bool at_rest = participant->session.shut_out ||
			     (mka->latest && mka->latest->settled && !saks_want_rekey(mka));
	/* A member this near to expiry has missed a hello of ours, or we one of its own. */
	const uint64_t overdue_ms =
		times->life_ms - times->life_ms / MKA_HELLOS_PER_LIFE - MKA_BOUNDED_HELLO_MS;

	for_each_member(peer, participant)
		if (peer->expires_ms < mka->now_ms + overdue_ms)
			return PARTICIPANT_INTERVAL_MS;
	return at_rest ? times->hello_ms : MKA_BOUNDED_HELLO_MS;
}

static bool is_due(const struct mka *mka, const struct participant *participant)
{
	const struct session *session = &participant->session;
	uint64_t silent_ms = mka->now_ms - session->sent_ms[session->mn % PARTICIPANT_RECENT_MNS];

	if (participant->credit_ms >= mka->now_ms + PARTICIPANT_BURST * PARTICIPANT_INTERVAL_MS)
		return false;
	return session->has_news || silent_ms >= hello_ms(mka, participant) ||
	       silent_ms >= delay_hello_ms(mka, participant);
}

static void compose(const struct mka *mka, const struct participant *participant,
		    struct mkpdu *mkpdu)
{
	const struct mka_settings *settings = &mka->settings;
	const struct session *session = &participant->session;

	*mkpdu = (struct mkpdu){
		.ethertype = settings->ethertype,
		.version = MKPDU_VERSION,
		.priority = participant_priority(participant, settings),
		.key_server = session->serves,
		.capability = kay_capability(mka),
		.sci = settings->sci,
		.mi = session->mi,
		.mn = session->mn + 1,
		.ckn = participant->ckn,
		.suites = {1, {settings->suite->id}},
		.extension = {.present = true, .gateway = settings->gateway},
		.icv_indicator = settings->icv_indicator,
	};
	memcpy(mkpdu->destination, settings->destination, sizeof(mkpdu->destination));
	memcpy(mkpdu->source, settings->source, sizeof(mkpdu->source));
	for_each_peer(peer, participant) {
		struct mkpdu_peer_list *list = peer->member ? &mkpdu->live : &mkpdu->potential;

		if (!peer->left)
			list->peers[list->count++] = (struct mkpdu_peer){peer->mi, peer->mn};
	}
}

static void transmit(struct mka *mka, struct participant *participant, const struct mkpdu *mkpdu)
{
	uint8_t frame[MKPDU_MAX_BYTES];
	size_t length = mkpdu_encode(mkpdu, &participant->ick, frame);

	if (!length || !mka->send(mka->context, frame, length))
		return;
	mka->counters[MKA_MKPDUS_SENT]++;
	participant_sent(participant, mka->now_ms);
}

static void say_hello(struct mka *mka, struct participant *participant)
{
	struct mkpdu mkpdu;

	compose(mka, participant, &mkpdu);
	/* wpa_supplicant takes a new MI if it gets SAK Use from a stranger. */
	if (participant->session.member_count)
		saks_report(mka, &mkpdu.use);
	if (participant == mka->principal)
		mkpdu.extension.replace = request_to_send(mka);
	server_distribute(mka, participant, &mkpdu);
	transmit(mka, participant, &mkpdu);
}

void mka_transmit(struct mka *mka)
{
	for_each_participant(participant, mka)
		if (participant->running && !mka->has_left && is_due(mka, participant))
			say_hello(mka, participant);
}

void kay_say_farewell(struct mka *mka, struct participant *participant)
{
	struct mkpdu mkpdu;

	if (!participant->session.peer_count || mka->has_left)
		return;
	compose(mka, participant, &mkpdu);
	mkpdu.extension.leaving = true;
	transmit(mka, participant, &mkpdu);
}

void mka_leave(struct mka *mka)
{
	for_each_participant(participant, mka)
		kay_say_farewell(mka, participant);
	mka->has_left = true;
}

uint64_t mka_generation(const struct mka *mka)
{
	return mka->generation;
}

const struct mka_sak *mka_sak(const struct mka *mka, unsigned int an)
{
	return mka->saks[an].sak.serial ? &mka->saks[an].sak : NULL;
}

const struct mka_sak *mka_transmit_sak(const struct mka *mka)
{
	return mka->transmitting && !mka->muted ? &mka->transmitting->sak : NULL;
}

bool mka_rekey(struct mka *mka)
{
	if (!mka->principal || !mka_transmit_sak(mka))
		return false;
	mka->rekey_serial = mka->last_serial;
	mka->principal->session.has_news |= !mka->principal->session.serves;
	return true;
}

bool mka_rekey_pending(const struct mka *mka)
{
	const struct mka_sak *sak = mka_transmit_sak(mka);

	return mka->rekey_serial && (!sak || sak->serial <= mka->rekey_serial);
}
