/*
 * Whether peers can use the SAK that we send with. A report that it is installed does not settle
 * that: wpa_supplicant 2.10 reports a 256-bit SAK that its kernel has refused, and a switch that
 * numbers SSCIs in another order reports one under which none of its frames will verify.
 */
#include "src/mka/kay.h"

enum {
	FAILURES_THAT_COUNT = 3
};

enum mka_obstacle belief_obstacle_of(const struct mka *mka, const struct peer *peer)
{
	if (peer->announces && !peer->announces_our_suite)
		return MKA_OBSTACLE_SUITE;
	if (peer->capability < kay_capability(mka))
		return MKA_OBSTACLE_CAPABILITY;
	/* Version 1 dates from when GCM-AES-128 was the only suite. Some have learnt more. */
	if (peer->version == 1 && !peer->announces &&
	    mka->settings.suite->id != MKPDU_DEFAULT_SUITE)
		return MKA_OBSTACLE_UNPROVEN;
	return MKA_OBSTACLE_NONE;
}

/*
 * An MKPDU has room for two SAKs, and a peer may hold more. It also reports none under a CAK whose
 * group is only just forming.
 */
static bool shows_loss(const struct installed_sak *installed, const struct participant *cak,
		       const struct peer *peer)
{
	return cak == installed->cak && peer->counts_us &&
	       (!peer->use.keys[0].ki.number || !peer->use.keys[1].ki.number);
}

void belief_hear(const struct mka *mka, struct installed_sak *installed, size_t index,
		 const struct participant *cak, const struct peer *peer)
{
	struct holder *holder = &installed->holders[index];

	if (peer_use_of(peer, &installed->sak.ki))
		holder->holds = true;
	else if (shows_loss(installed, cak, peer))
		holder->holds = holder->verified = false;
	holder->foreign = !peer->extension.present;
	holder->obstacle = peer->sci == installed->server_sci ? MKA_OBSTACLE_NONE
							      : belief_obstacle_of(mka, peer);
}

void belief_see_off(struct mka *mka, const struct participant *cak, uint64_t sci)
{
	for_each_sak(installed, mka) {
		const int index = sender_index(&installed->sak, sci);

		if (index >= 0 && (!installed->cak || installed->cak == cak))
			installed->holders[index].holds = false;
	}
}

void belief_carry_over(const struct mka *mka, struct installed_sak *next)
{
	const struct installed_sak *current = mka->transmitting;

	for (size_t i = 0; current && i < next->sak.sender_count; i++) {
		const int index = sender_index(&current->sak, next->sak.senders[i].sci);

		next->holders[i].verified = index >= 0 && current->holders[index].verified;
	}
}

void mka_note_frames(struct mka *mka, size_t index, bool verified, uint64_t failed)
{
	struct holder *holder = &mka->transmitting->holders[index];

	holder->verified |= verified && holder->holds;
	holder->failing = failed >= FAILURES_THAT_COUNT;
}

/* Anyone can forge a frame that fails, so one that verifies outweighs all else, and for good. */
static enum mka_obstacle obstacle_of(const struct holder *holder)
{
	const bool only_suspected =
		holder->obstacle == MKA_OBSTACLE_NONE || holder->obstacle == MKA_OBSTACLE_UNPROVEN;

	if (holder->verified)
		return MKA_OBSTACLE_NONE;
	return only_suspected && holder->foreign && holder->failing ? MKA_OBSTACLE_FRAMES
								    : holder->obstacle;
}

bool belief_judge(const struct mka *mka, struct mka_status *status)
{
	const struct installed_sak *current = mka->transmitting;
	bool usable = false;

	for (size_t i = 0; current && i < current->sak.sender_count; i++) {
		const enum mka_obstacle obstacle = obstacle_of(&current->holders[i]);

		if (!current->holders[i].holds)
			continue;
		usable |= obstacle == MKA_OBSTACLE_NONE;
		if (obstacle != MKA_OBSTACLE_NONE) {
			status->obstacle = obstacle;
			status->obstacle_sci = current->sak.senders[i].sci;
		}
	}
	return usable;
}
