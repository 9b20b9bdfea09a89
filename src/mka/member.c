/* Taking a SAK from the key server (802.1X 9.8). */
#include <openssl/crypto.h>

#include "src/mka/kay.h"

/* The server may distribute under any CAK that we share with it. */
static bool is_our_server(const struct mka *mka, const struct participant *participant,
			  const struct peer *peer)
{
	const struct peer *server = kay_server(mka);

	return peer == participant->session.server && server && server->sci == peer->sci;
}

static bool is_as_configured(const struct mka *mka, const struct mkpdu_distributed_sak *offer)
{
	const struct mka_settings *settings = &mka->settings;

	return offer->suite == settings->suite->id &&
	       offer->key_bytes == settings->suite->key_bytes &&
	       offer->confidentiality == settings->confidentiality;
}

/* The holders are the server and its live list, which is in the order of their SSCIs. */
static void list_senders(const struct participant *participant, const struct mkpdu *mkpdu,
			 struct mka_sak *sak)
{
	uint32_t ssci = 0;

	sak->senders[sak->sender_count++] =
		(struct mka_sender){.mi = mkpdu->mi, .ssci = mkpdu->server_ssci};
	for (size_t i = 0; i < mkpdu->live.count; i++) {
		const struct mka_mi *mi = &mkpdu->live.peers[i].mi;

		if (++ssci == mkpdu->server_ssci)
			ssci++;
		if (mka_mi_equal(mi, &participant->session.mi))
			sak->ssci = ssci;
		else if (sak->sender_count < MKA_MAX_PEERS)
			sak->senders[sak->sender_count++] =
				(struct mka_sender){.mi = *mi, .ssci = ssci};
	}
}

/* Before MKA version 3 each member ranks the SCIs itself, and so must first have heard them all. */
static bool rank_senders(const struct mka *mka, const struct participant *participant,
			 struct mka_sak *sak)
{
	size_t ranked = 0;

	sak->ssci = 1;
	for_each_peer(peer, participant) {
		for (size_t i = 0; i < sak->sender_count; i++) {
			if (!mka_mi_equal(&sak->senders[i].mi, &peer->mi))
				continue;
			sak->senders[i].ssci = ++ranked + (peer->sci < mka->settings.sci);
			sak->ssci += peer->sci > mka->settings.sci;
		}
	}
	return ranked == sak->sender_count;
}

/* With our SCI it would share our nonces, and another link of ours would join two LANs. */
static bool is_shared_with_our_twin(const struct mka *mka, const struct participant *participant,
				    const struct mkpdu *mkpdu)
{
	for (size_t i = 0; i < mkpdu->live.count; i++) {
		const struct peer *peer = participant_find(participant, &mkpdu->live.peers[i].mi);

		if (peer && peer_is_our_twin(peer, &mka->settings))
			return true;
	}
	return false;
}

static void take_sak(struct mka *mka, struct participant *participant, const struct mkpdu *mkpdu)
{
	struct mka_sak sak = {
		.ki = {mkpdu->mi, mkpdu->sak.number},
		.an = mkpdu->sak.an,
		.key.length = mkpdu->sak.key_bytes,
	};

	list_senders(participant, mkpdu, &sak);
	if (kay_uses_ssci(mka) && !mkpdu->server_ssci &&
	    (mkpdu->live.count > MKA_MAX_PEERS || !rank_senders(mka, participant, &sak)))
		return;
	if (mka_unwrap(&participant->kek, mkpdu->sak.wrapped, &sak.key) &&
	    participant_take_once(participant, &sak.ki)) {
		saks_install(mka, participant, &sak, mkpdu->sci);
		mka->counters[MKA_SAKS_ACCEPTED]++;
	} else {
		mka->counters[MKA_SAKS_REFUSED]++;
	}
	OPENSSL_cleanse(&sak.key, sizeof(sak.key));
}

void member_hear_sak(struct mka *mka, struct participant *participant, const struct peer *peer,
		     const struct mkpdu *mkpdu)
{
	/* Only our place in the live list shows that the offer was made since we started. */
	if (!is_our_server(mka, participant, peer) ||
	    !participant_is_in(participant, &mka->settings, &mkpdu->live, mka->now_ms) ||
	    is_shared_with_our_twin(mka, participant, mkpdu) ||
	    saks_find(mka, &(struct mka_ki){mkpdu->mi, mkpdu->sak.number}))
		return;
	if (!is_as_configured(mka, &mkpdu->sak)) {
		clue_note(mka, &mka->refusal);
		mka->last_refused = mkpdu->sak;
		mka->counters[MKA_SAKS_REFUSED]++;
		return;
	}
	mka->refusal = (struct clue){0};
	if (participant_finds_fresh(participant, peer, mkpdu->sak.number))
		take_sak(mka, participant, mkpdu);
	else
		mka->counters[MKA_SAKS_REFUSED]++;
}
