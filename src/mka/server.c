/*
 * The key server (802.1X 9.8). A SAK is made for one set of MIs, with distinct SCIs, and is
 * distributed to no other. So a member that restarts, and has lost its PNs, never gets it again.
 */
#include <openssl/crypto.h>

#include "src/mka/kay.h"

static bool latest_is_for_these_members(const struct mka *mka)
{
	const struct session *session = &mka->principal->session;

	if (!mka->latest || !mka_mi_equal(&mka->latest->sak.ki.server, &session->mi) ||
	    mka->latest->sak.sender_count != session->member_count)
		return false;

	const struct mka_sender *sender = mka->latest->sak.senders;

	for_each_member(peer, mka->principal)
		if (!mka_mi_equal(&peer->mi, &(sender++)->mi))
			return false;
	return true;
}

/* One that timed us out alone has dropped the SAK, and must not install it again. */
static bool a_member_lost_latest(const struct mka *mka)
{
	const struct holder *holder = mka->latest->holders;

	for_each_member(peer, mka->principal)
		if ((holder++)->confirmed && !peer_use_of(peer, &mka->latest->sak.ki))
			return true;
	return false;
}

static bool a_member_wants_another(const struct mka *mka)
{
	for_each_member(peer, mka->principal) {
		const struct mkpdu_key_use *use = peer_use_of(peer, &mka->latest->sak.ki);

		if (peer->extension.replace == mka->latest->sak.ki.number ||
		    (use && use->lowest_pn >= kay_pending_exhaustion(mka)))
			return true;
	}
	return false;
}

static bool needs_sak(const struct mka *mka)
{
	if (mka->latest && mka->now_ms - mka->latest->installed_ms < MKA_SAK_GAP_MS)
		return false;
	if (!mka->latest || !latest_is_for_these_members(mka) || a_member_lost_latest(mka))
		return true;
	/* Peers that hold only two SAKs would lose frames if one rollover overtook another. */
	return mka->latest->settled && (saks_want_rekey(mka) || a_member_wants_another(mka));
}

/* How much would be at risk if an AN were given to a new SAK. */
enum risk {
	RISK_HELD = 1,
	RISK_STRAGGLERS = 2, /* We have moved on from it, but not everyone is known to have. */
	RISK_TRANSMITTING = 4,
};

static void weigh_ans(const struct mka *mka, unsigned int risks[MACSEC_AN_COUNT])
{
	bool settled = mka->transmitting && mka->transmitting->settled;

	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct installed_sak *installed = &mka->saks[an];

		risks[an] = (installed->sak.serial ? RISK_HELD : 0) |
			    (installed->retire_ms && !settled ? RISK_STRAGGLERS : 0) |
			    (installed == mka->transmitting ? RISK_TRANSMITTING : 0);
	}
	for_each_member(peer, mka->principal)
		for (const struct mkpdu_key_use *key = peer->use.keys; key < peer->use.keys + 2;
		     key++)
			risks[key->an] |=
				key->receives * RISK_HELD | key->transmits * RISK_TRANSMITTING;
}

/* The next in turn, unless another is safer. */
static uint8_t choose_an(const struct mka *mka)
{
	unsigned int risks[MACSEC_AN_COUNT];
	uint8_t first = mka->latest ? (mka->latest->sak.an + 1) % MACSEC_AN_COUNT : 0;
	uint8_t best = first;

	weigh_ans(mka, risks);
	for (unsigned int step = 1; step < MACSEC_AN_COUNT; step++)
		if (risks[(first + step) % MACSEC_AN_COUNT] < risks[best])
			best = (first + step) % MACSEC_AN_COUNT;
	return best;
}

/* 802.1X 9.10: SSCIs count from 1, from the greatest SCI down. */
static void list_senders(const struct mka *mka, struct mka_sak *sak)
{
	sak->ssci = 1;
	for_each_member(peer, mka->principal) {
		bool before_us = peer->sci > mka->settings.sci;

		sak->senders[sak->sender_count] = (struct mka_sender){
			.mi = peer->mi,
			.sci_known = true,
			.sci = peer->sci,
			.ssci = sak->sender_count + (before_us ? 1 : 2),
		};
		sak->sender_count++;
		sak->ssci += before_us;
	}
}

void server_advance(struct mka *mka)
{
	if (!mka->principal || !mka->principal->session.serves || !needs_sak(mka))
		return;

	struct session *session = &mka->principal->session;
	struct mka_sak sak = {
		.ki = {session->mi, session->key_number + 1},
		.an = choose_an(mka),
		.key.length = mka->settings.suite->key_bytes,
	};

	if (mka->random(mka->context, sak.key.bytes, sak.key.length)) {
		session->key_number++;
		list_senders(mka, &sak);
		saks_install(mka, mka->principal, &sak, mka->settings.sci);
		mka->counters[MKA_SAKS_GENERATED]++;
	}
	OPENSSL_cleanse(&sak.key, sizeof(sak.key));
}

static bool a_member_awaits_latest(const struct mka *mka)
{
	for (size_t i = 0; i < mka->latest->sak.sender_count; i++)
		if (!mka->latest->holders[i].confirmed)
			return true;
	return false;
}

void server_distribute(const struct mka *mka, const struct participant *participant,
		       struct mkpdu *mkpdu)
{
	if (participant != mka->principal || !participant->session.serves ||
	    !latest_is_for_these_members(mka) || !a_member_awaits_latest(mka))
		return;

	const struct mka_sak *sak = &mka->latest->sak;

	mkpdu->sak = (struct mkpdu_distributed_sak){
		.an = sak->an,
		.confidentiality = mka->settings.confidentiality,
		.number = sak->ki.number,
		.suite = mka->settings.suite->id,
		.key_bytes = sak->key.length,
	};
	mkpdu->sak.present = mka_wrap(&participant->kek, &sak->key, mkpdu->sak.wrapped);
	if (kay_uses_ssci(mka))
		mkpdu->server_ssci = sak->ssci;
}
