#include "src/mka/kay.h"

/* The best evidence first: an authentic peer, then a known CKN, then any MKPDU at all. */
static enum mka_state why_alone(const struct mka *mka)
{
	bool running = false;

	for_each_participant(participant, mka) {
		for_each_peer(peer, participant)
			if (peer->sci != mka->settings.sci)
				return MKA_NOT_HEARD;
		running |= participant->running;
	}
	if (!running)
		return MKA_NO_VALID_KEY;
	if (clue_holds(mka, &mka->wrong_cak))
		return MKA_WRONG_CAK;
	return clue_holds(mka, &mka->unknown_ckn) ? MKA_UNKNOWN_CKN : MKA_NO_PEER;
}

static enum mka_state state_of(const struct mka *mka)
{
	if (mka->muted)
		return MKA_DUPLICATE_SCI;
	if (mka->transmitting)
		return mka->transmitting->last_pn < mka->settings.final_pn ? MKA_SECURE
									   : MKA_PN_EXHAUSTED;
	if (!mka->principal)
		return why_alone(mka);
	if (mka->principal->session.serves)
		return MKA_KEY_NOT_ACCEPTED;
	if (!mka->principal->session.server)
		return MKA_NO_KEY_SERVER;
	if (!clue_holds(mka, &mka->refusal))
		return MKA_AWAITING_KEY;
	return mka->last_refused.suite == mka->settings.suite->id &&
			       mka->last_refused.confidentiality != mka->settings.confidentiality
		       ? MKA_CONFIDENTIALITY_MISMATCH
		       : MKA_CIPHER_MISMATCH;
}

static void find_late_peer(const struct mka *mka, struct mka_status *status)
{
	const struct mka_sak *sak = mka_transmit_sak(mka);

	for (size_t i = 0; sak && i < sak->sender_count; i++) {
		if (sak->senders[i].late && sak->senders[i].sci_known) {
			status->has_late_peer = true;
			status->late_sci = sak->senders[i].sci;
		}
	}
}

void mka_status(const struct mka *mka, struct mka_status *status)
{
	*status = (struct mka_status){
		.state = state_of(mka),
		.unknown_ckn = mka->last_unknown_ckn,
		.offered_suite = mka->last_refused.suite,
		.offered_confidentiality = mka->last_refused.confidentiality,
		.rekey_overdue = deadline_rekey_overdue(mka),
	};
	find_late_peer(mka, status);
	memcpy(status->counters, mka->counters, sizeof(status->counters));
	if (!mka->principal)
		return;

	const struct session *session = &mka->principal->session;

	status->ckn = mka->principal->ckn;
	status->retiring = mka->principal->grace_end_ms;
	status->mi = session->mi;
	status->live_peers = session->member_count;
	status->has_key_server = session->serves || session->server;
	status->is_key_server = session->serves;
	status->key_server_sci = session->server ? session->server->sci : mka->settings.sci;
}

static enum mka_cak_state cak_state_of(const struct mka *mka, const struct participant *participant)
{
	if (participant->running && participant->grace_end_ms)
		return MKA_CAK_RETIRING;
	if (mka->unix_time < participant->start)
		return MKA_CAK_PENDING;
	if (mka->unix_time >= participant->end)
		return MKA_CAK_EXPIRED;
	return participant == mka->principal ? MKA_CAK_ACTIVE : MKA_CAK_STANDBY;
}

bool mka_cak_status(const struct mka *mka, size_t index, struct mka_cak_status *status)
{
	const struct participant *participant = mka->chain;

	for (; participant && index; index--)
		participant = participant->next;
	if (!participant)
		return false;
	*status = (struct mka_cak_status){
		.ckn = participant->ckn,
		.state = cak_state_of(mka, participant),
		.fallback = participant->fallback,
		.live_peers = participant->session.member_count,
	};
	for_each_peer(peer, participant)
		status->peers[status->peer_count++] =
			(struct mka_peer_status){peer->sci, peer->mi, peer->priority, peer->member};
	return true;
}
