/*
 * When a SAK must end, whether or not another has taken its place. Whoever held its CAK can read
 * and forge under it, so it gets a deadline once that CAK is no longer valid, or once a member that
 * held it has left. Peers' reports keep a SAK alive, but nothing moves its deadline.
 */
#include <sys/param.h>

#include "src/mka/kay.h"

static void limit(const struct mka *mka, struct slot *slot, uint64_t deadline_ms)
{
	if (slot->deadline_ms == NEVER)
		slot->limited_ms = mka->now_ms;
	if (deadline_ms < slot->deadline_ms)
		slot->deadline_ms = deadline_ms;
}

void deadline_follow_cak(struct mka *mka, const struct participant *participant)
{
	for_each_slot(slot, mka) {
		if (slot->cak != participant)
			continue;
		limit(mka, slot, participant->grace_end_ms);
		if (participant->running)
			continue;
		/* We hear its holders no more, and one of them may have left already. */
		deadline_follow_members(mka, slot);
		slot->cak = NULL;
	}
}

void deadline_follow_members(const struct mka *mka, struct slot *slot)
{
	bool heard_all = true, one_left = false;

	for (size_t i = 0; slot->cak && i < slot->sak.sender_count; i++) {
		const struct peer *peer = participant_find(slot->cak, &slot->sak.senders[i].mi);
		struct holder *holder = &slot->holders[i];
		bool member = peer && peer->member;

		holder->was_member |= member;
		heard_all &= holder->was_member;
		one_left |= holder->was_member && !member;
	}
	if (one_left)
		limit(mka, slot,
		      mka->now_ms + (heard_all ? MKA_DEPARTURE_GRACE_MS : MKA_HEARSAY_GRACE_MS));
}

/* The spokes of a hub may never hear each other, so only the key server sees one of them leave. */
void deadline_follow_server(struct mka *mka, const struct mkpdu *mkpdu)
{
	for_each_slot(slot, mka) {
		if (!mka_mi_equal(&slot->sak.ki.server, &mkpdu->mi))
			continue;
		for (size_t i = 0; i < slot->sak.sender_count; i++) {
			const struct mka_mi *mi = &slot->sak.senders[i].mi;

			if (!mka_mi_equal(mi, &mkpdu->mi) && !slot->holders[i].was_member &&
			    !mkpdu_lists(&mkpdu->live, mi))
				limit(mka, slot, mka->now_ms + MKA_HEARSAY_GRACE_MS);
		}
	}
}

/* A new SAK under a CAK that is itself on its way out would have the same deadline. */
bool deadline_wants_rekey(const struct mka *mka, const struct slot *slot)
{
	return slot->deadline_ms != NEVER && mka->now_ms - slot->limited_ms >= MKA_ASK_AFTER_MS &&
	       mka->principal && !mka->principal->grace_end_ms;
}

bool deadline_rekey_overdue(const struct mka *mka)
{
	return mka->rekey_due && mka->now_ms - mka->rekey_due_ms >= MKA_REKEY_PATIENCE_MS;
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

	for_each_slot(slot, mka)
		limit_ms = MIN(limit_ms, MIN(slot->deadline_ms, delay_limit_ms(slot)));
	return limit_ms == NEVER ? NEVER : limit_ms + MKA_SLACK_MS;
}

/* Once the old SAK is cut off, or the rekey is overdue, it stays due until there is a new SAK. */
void deadline_watch_rekey(struct mka *mka)
{
	const struct slot *current = mka->transmitting;
	bool due = mka->cut_off || deadline_rekey_overdue(mka);

	if (current) {
		mka->cut_off = false;
		due = current != mka->latest || current->deadline_ms != NEVER ||
		      slots_want_rekey(mka);
	}
	if (due && !mka->rekey_due)
		mka->rekey_due_ms = mka->now_ms;
	mka->rekey_due = due;
}
