/*
 * Getting a key server to make a new SAK, for which MKA has no message. A macsecd is simply asked,
 * through our extension. Any other server must be given a true cause:
 *
 * - All replace a SAK whose PNs are nearly used up. With 32 bits, we skip ahead until ours are,
 *   and no frame is lost. No receiver could follow such a leap in 64 bits.
 * - All make a SAK for a new MI, though some drop the old MI's frames meanwhile.
 */
#include "src/mka/kay.h"

static const struct mkpdu_key_use *newest_key_of(const struct peer *server)
{
	return &server->use.keys[server->use.keys[0].receives ? 0 : 1];
}

/* A server may believe that we have a SAK which we lack. */
static bool is_left_out(const struct mka *mka, const struct peer *server)
{
	const struct installed_sak *latest = mka->latest;

	if (saks_find(mka, &newest_key_of(server)->ki) || clue_holds(mka, &mka->refusal) ||
	    mka->principal->session.shut_out)
		return false;
	/* The server is the first of its SAK's senders. */
	return !latest || !mka_mi_equal(&latest->sak.ki.server, &server->mi) ||
	       !saks_allow_more_time(mka, latest, 0, server);
}

static bool wants_successor(const struct mka *mka)
{
	return mka->latest && saks_want_rekey(mka);
}

uint32_t request_to_send(const struct mka *mka)
{
	const struct peer *server = kay_server(mka);

	if (!server)
		return 0;
	if (mka->now_ms - mka->served_ms >= mka_ask_after_ms(&mka->settings.times))
		return newest_key_of(server)->ki.number;
	return wants_successor(mka) && mka_mi_equal(&mka->latest->sak.ki.server, &server->mi)
		       ? mka->latest->sak.ki.number
		       : 0;
}

static void give_cause(struct mka *mka)
{
	struct installed_sak *current = mka->transmitting;
	const bool is_first = mka->asked_serial != current->sak.serial;

	if (!is_first && mka->now_ms - mka->asked_ms < mka_renew_after_ms(&mka->settings.times))
		return;
	mka->asked_serial = current->sak.serial;
	mka->asked_ms = mka->now_ms;
	if (is_first && mka->settings.suite->pn_bits == 32)
		current->sak.skip_to_pn = kay_pending_exhaustion(mka);
	else if (!mka->principal->grace_end_ms) /* Such a CAK would not start again. */
		participant_stop(mka->principal);
}

/*
 * In a group, wpa_supplicant makes a SAK when our former MI expires, and then skips the one for our
 * new MI as too soon, however often we take another. So we stay away until that is over.
 */
static void start_afresh(struct mka *mka, const struct peer *server)
{
	struct participant *principal = mka->principal;

	if (!server->extension.present && principal->session.member_count > 1)
		principal->rest_until_ms =
			mka->now_ms + mka_rekey_patience_ms(&mka->settings.times);
	participant_stop(principal);
}

void request_advance(struct mka *mka)
{
	const struct peer *server = kay_server(mka);

	if (server && is_left_out(mka, server)) {
		if (mka->now_ms - mka->served_ms < mka_renew_after_ms(&mka->settings.times))
			return;
		start_afresh(mka, server);
	} else if (server && !server->extension.present && wants_successor(mka) &&
		   mka->latest == mka->transmitting) {
		give_cause(mka);
	}
	mka->served_ms = mka->now_ms;
}
