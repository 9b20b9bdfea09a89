/*
 * When a SAK must end, whether or not another has taken its place. Whoever held its CAK can read
 * and forge under it, so it gets a deadline once that CAK is no longer valid, or once a member that
 * held it has left. Peers' reports keep a SAK alive, but nothing moves its deadline.
 */
#include <sys/param.h>

#include "src/mka/kay.h"

static void limit(const struct mka *mka, struct installed_sak *installed, uint64_t deadline_ms)
{
	if (installed->deadline_ms == NEVER)
		installed->limited_ms = mka->now_ms;
	if (deadline_ms < installed->deadline_ms)
		installed->deadline_ms = deadline_ms;
}

void deadline_follow_cak(struct mka *mka, const struct participant *participant)
{
	for_each_sak(installed, mka) {
		if (installed->cak != participant)
			continue;
		limit(mka, installed, participant->grace_end_ms);
		if (participant->running)
			continue;
		/* We hear its holders no more, and one of them may have left already. */
		deadline_follow_members(mka, installed);
		installed->cak = NULL;
	}
}

void deadline_follow_members(const struct mka *mka, struct installed_sak *installed)
{
	const struct mka_times *times = &mka->settings.times;
	bool heard_all = true, one_left = false;

	for (size_t i = 0; installed->cak && i < installed->sak.sender_count; i++) {
		const struct peer *peer =
			participant_find(installed->cak, &installed->sak.senders[i].mi);
		struct holder *holder = &installed->holders[i];
		bool member = peer && peer->member;

		holder->was_member |= member;
		heard_all &= holder->was_member;
		one_left |= holder->was_member && !member;
	}
	if (one_left)
		limit(mka, installed,
		      mka->now_ms + (heard_all ? mka_departure_grace_ms(times)
					       : mka_hearsay_grace_ms(times)));
}

/* The spokes of a hub may never hear each other, so only the key server sees one of them leave. */
void deadline_follow_server(struct mka *mka, const struct mkpdu *mkpdu)
{
	for_each_sak(installed, mka) {
		if (!mka_mi_equal(&installed->sak.ki.server, &mkpdu->mi))
			continue;
		for (size_t i = 0; i < installed->sak.sender_count; i++) {
			const struct mka_mi *mi = &installed->sak.senders[i].mi;

			if (!mka_mi_equal(mi, &mkpdu->mi) && !installed->holders[i].was_member &&
			    !mkpdu_lists(&mkpdu->live, mi))
				limit(mka, installed,
				      mka->now_ms + mka_hearsay_grace_ms(&mka->settings.times));
		}
	}
}

/* A new SAK under a CAK that is itself on its way out would have the same deadline. */
bool deadline_wants_rekey(const struct mka *mka, const struct installed_sak *installed)
{
	return installed->deadline_ms != NEVER &&
	       mka->now_ms - installed->limited_ms >= mka_ask_after_ms(&mka->settings.times) &&
	       mka->principal && !mka->principal->grace_end_ms;
}

bool deadline_rekey_overdue(const struct mka *mka)
{
	return mka->rekey_due &&
	       mka->now_ms - mka->rekey_due_ms >= mka_rekey_patience_ms(&mka->settings.times);
}

uint64_t mka_transmit_limit_ms(const struct mka *mka)
{
	return mka->transmitting && mka->transmitting->deadline_ms != NEVER
		       ? mka->transmitting->deadline_ms + MKA_SLACK_MS
		       : NEVER;
}

uint64_t mka_receive_limit_ms(const struct mka *mka)
{
	uint64_t limit_ms = NEVER;

	for_each_sak(installed, mka)
		limit_ms = MIN(limit_ms, MIN(installed->deadline_ms, delay_limit_ms(installed)));
	return limit_ms == NEVER ? NEVER : limit_ms + MKA_SLACK_MS;
}

/* Once the old SAK is cut off, or the rekey is overdue, it stays due until there is a new SAK. */
void deadline_watch_rekey(struct mka *mka)
{
	const struct installed_sak *current = mka->transmitting;
	bool due = mka->cut_off || deadline_rekey_overdue(mka);

	if (current) {
		mka->cut_off = false;
		due = current != mka->latest || current->deadline_ms != NEVER ||
		      saks_want_rekey(mka);
	}
	if (due && !mka->rekey_due)
		mka->rekey_due_ms = mka->now_ms;
	mka->rekey_due = due;
}
