#include "src/mka/kay.h"

/* The best evidence first: an authentic peer, then a known CKN, then any MKPDU at all. */
static enum mka_state why_alone(const struct mka *mka)
{
	bool running = false;

	for_each_participant(participant, mka) {
		for_each_peer(peer, participant)
			if (peer->sci != mka->settings.sci && !peer->left)
				return MKA_NOT_HEARD;
		running |= participant->running || mka->now_ms < participant->rest_until_ms;
	}
	if (!running)
		return MKA_NO_VALID_KEY;
	if (clue_holds(mka, &mka->wrong_cak))
		return MKA_WRONG_CAK;
	return clue_holds(mka, &mka->unknown_ckn) ? MKA_UNKNOWN_CKN : MKA_NO_PEER;
}

static enum mka_state why_muted(const struct mka *mka)
{
	for_each_participant(participant, mka)
		if (participant->session.looped)
			return MKA_LOOPED;
	return MKA_DUPLICATE_SCI;
}

/* With @p usable, some peer can use the SAK that we send with. */
static enum mka_state state_of(const struct mka *mka, bool usable, enum mka_obstacle obstacle)
{
	if (mka->muted)
		return why_muted(mka);
	if (mka->principal && mka->principal->session.shut_out)
		return MKA_GROUP_FULL;
	if (usable)
		return mka->transmitting->last_pn < mka->settings.final_pn ? MKA_SECURE
									   : MKA_PN_EXHAUSTED;
	if (obstacle != MKA_OBSTACLE_NONE)
		return obstacle == MKA_OBSTACLE_UNPROVEN ? MKA_UNCONFIRMED : MKA_KEY_UNUSABLE;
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

static void find_slow_peer(const struct mka *mka, struct mka_status *status)
{
	for_each_participant(participant, mka) {
		if (mka->now_ms < participant->slow_until_ms) {
			status->has_slow_peer = true;
			status->slow_sci = participant->slow_sci;
		}
	}
}

/* A member that does not take our SAK may have said why. */
static void find_unfit_member(const struct mka *mka, struct mka_status *status)
{
	for_each_member(peer, mka->principal) {
		const enum mka_obstacle obstacle = belief_obstacle_of(mka, peer);

		if (obstacle == MKA_OBSTACLE_SUITE || obstacle == MKA_OBSTACLE_CAPABILITY) {
			status->obstacle = obstacle;
			status->obstacle_sci = peer->sci;
		}
	}
}

void mka_status(const struct mka *mka, struct mka_status *status)
{
	*status = (struct mka_status){
		.times = mka->settings.times,
		.unknown_ckn = mka->last_unknown_ckn,
		.offered_suite = mka->last_refused.suite,
		.offered_confidentiality = mka->last_refused.confidentiality,
		.rekey_overdue = deadline_rekey_overdue(mka),
	};

	const bool usable = belief_judge(mka, status);

	status->state = state_of(mka, usable, status->obstacle);
	find_late_peer(mka, status);
	find_slow_peer(mka, status);
	memcpy(status->counters, mka->counters, sizeof(status->counters));
	if (!mka->principal)
		return;

	const struct session *session = &mka->principal->session;

	if (status->state == MKA_KEY_NOT_ACCEPTED)
		find_unfit_member(mka, status);
	status->turns_away = session->turned_away && !session->shut_out;
	status->turned_away_sci = status->turns_away ? session->turned_away->sci : 0;
	status->ckn = mka->principal->ckn;
	status->retiring = mka->principal->grace_end_ms;
	status->mi = session->mi;
	status->live_peers = session->member_count;
	status->has_key_server = session->serves || session->server;
	status->is_key_server = session->serves;
	status->key_server_sci = session->server ? session->server->sci : mka->settings.sci;
}

struct mka_cak_use mka_derived_use(const struct mka *mka, const struct mka_ckn *ckn)
{
	for_each_participant(participant, mka)
		if (participant->derived && mka_ckn_equal(&participant->ckn, ckn))
			return (struct mka_cak_use){
				.has_member = participant->session.member_count > 0,
				.transmits =
					mka->transmitting && mka->transmitting->cak == participant,
			};
	return (struct mka_cak_use){0};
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
		if (!peer->left)
			status->peers[status->peer_count++] = (struct mka_peer_status){
				peer->sci, peer->mi, peer->priority, peer->member};
	return true;
}
