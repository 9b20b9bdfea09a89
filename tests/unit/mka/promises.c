#include "tests/unit/mka/promises.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

/* The manual's figures, and not the code's. */
enum {
	REVOCATION_MS = 30000,
	MAX_DELAY_MS = 2000,

	MOST = 2048,
	TICKS_KEPT = 32,
};

struct member {
	struct mka_mi mi;
	uint64_t spoke_ms;
};

struct offer {
	struct mka_ki ki;
	uint8_t cak_name;
	size_t holder_count;
	const struct member *holders[MKA_MAX_PEERS + 1];
};

struct nonce_space {
	uint8_t key[MKA_MAX_KEY_BYTES];
	uint64_t sender; /* What tells senders apart in the nonce: the SSCI or the SCI. */
	size_t tick_count;
	struct {
		uint64_t ms;
		uint64_t last_pn;
	} ticks[TICKS_KEPT];
};

struct promises {
	size_t member_count, offer_count, space_count;
	uint64_t valid_ms[LAN_MAX_NODES][UINT8_MAX + 1]; /* When a node last had each CAK. */
	struct member members[MOST];
	struct offer offers[MOST];
	struct nonce_space spaces[MOST];
};

struct promises *promises_create(void)
{
	struct promises *promises = calloc(1, sizeof(*promises));

	assert_non_null(promises);
	return promises;
}

void promises_forget(struct lan *lan)
{
	lan->promises->offer_count = lan->promises->space_count = 0;
}

static struct member *member_of(struct promises *promises, const struct mka_mi *mi)
{
	for (size_t i = promises->member_count; i-- > 0;)
		if (mka_mi_equal(&promises->members[i].mi, mi))
			return &promises->members[i];
	return NULL;
}

static const struct offer *offer_of(const struct promises *promises, const struct mka_ki *ki)
{
	for (size_t i = promises->offer_count; i-- > 0;)
		if (mka_ki_equal(&promises->offers[i].ki, ki))
			return &promises->offers[i];
	return NULL;
}

static struct nonce_space *space_of(const struct node *node, const struct mka_sak *sak,
				    uint64_t sci, uint32_t ssci)
{
	struct promises *promises = node->lan->promises;

	for (size_t i = promises->space_count; i-- > 0;) {
		struct nonce_space *space = &promises->spaces[i];

		if (space->sender == (node_uses_ssci(node) ? ssci : sci) &&
		    memcmp(space->key, sak->key.bytes, sak->key.length) == 0)
			return space;
	}
	return NULL;
}

void promises_see_mkpdu(struct lan *lan, const struct mkpdu *mkpdu)
{
	struct promises *promises = lan->promises;
	struct member *sender = member_of(promises, &mkpdu->mi);
	const struct mka_ki ki = {mkpdu->mi, mkpdu->sak.number};

	assert_true(promises->member_count < MOST && promises->offer_count < MOST);
	if (!sender)
		sender = &promises->members[promises->member_count++];
	*sender = (struct member){mkpdu->mi, lan->now_ms};
	if (!mkpdu->sak.present || offer_of(promises, &ki))
		return;

	struct offer *offer = &promises->offers[promises->offer_count++];

	*offer = (struct offer){ki, mkpdu->ckn.bytes[0], 1, {sender}};
	for (size_t i = 0; i < mkpdu->live.count; i++) {
		const struct member *holder = member_of(promises, &mkpdu->live.peers[i].mi);

		if (holder)
			offer->holders[offer->holder_count++] = holder;
	}
}

void promises_see_report(const struct node *node, const struct mkpdu *mkpdu)
{
	for (const struct mkpdu_key_use *use = mkpdu->use.keys; use < mkpdu->use.keys + 2; use++) {
		const struct mka_sak *sak = mka_sak(node->mka, use->an);
		const struct transmit_sa *sa = &node->sas[use->an];

		if (use->ki.number && (!sak || !mka_ki_equal(&sak->ki, &use->ki)))
			lan_fail(node->lan, "a SAK was reported that is not held");
		if (use->lowest_pn > 1 &&
		    (!sak || sa->serial != sak->serial || use->lowest_pn - 1 > sa->last_pn))
			lan_fail(node->lan, "a PN was reported that has not been reached");
	}
}

/* Each transmit SA starts at PN 1, so no two may ever have one key and one sender's mark. */
void promises_see_new_sa(struct node *node, const struct mka_sak *sak)
{
	struct promises *promises = node->lan->promises;

	if (space_of(node, sak, node->settings.sci, sak->ssci))
		lan_fail(node->lan, "a nonce was used twice");
	assert_true(promises->space_count < MOST);

	struct nonce_space *space = &promises->spaces[promises->space_count++];

	*space = (struct nonce_space){
		.sender = node_uses_ssci(node) ? sak->ssci : node->settings.sci,
	};
	memcpy(space->key, sak->key.bytes, sak->key.length);
}

void promises_see_frames(struct node *node, const struct mka_sak *sak, uint64_t last_pn)
{
	struct nonce_space *space = space_of(node, sak, node->settings.sci, sak->ssci);

	if (!space)
		return;
	space->ticks[space->tick_count % TICKS_KEPT].ms = node->lan->now_ms;
	space->ticks[space->tick_count++ % TICKS_KEPT].last_pn = last_pn;
}

static void check_deadline(const struct node *node, const struct mka_sak *sak, uint64_t until_ms)
{
	const struct promises *promises = node->lan->promises;
	const struct offer *offer = offer_of(promises, &sak->ki);

	if (!offer)
		return;
	if (until_ms > promises->valid_ms[node - node->lan->nodes][offer->cak_name] + REVOCATION_MS)
		lan_fail(node->lan, "a SAK outlives its CAK");
	for (size_t i = 0; i < offer->holder_count; i++)
		if (until_ms > offer->holders[i]->spoke_ms + REVOCATION_MS)
			lan_fail(node->lan, "a SAK outlives a member that held it");
}

static void check_delay(const struct node *node, const struct mka_sak *sak,
			const struct mka_sender *sender, uint64_t until_ms)
{
	const struct nonce_space *space = space_of(node, sak, sender->sci, sender->ssci);

	if (!space || !sender->sci_known || sender->late)
		return;
	for (size_t i = 0; i < TICKS_KEPT; i++)
		if (space->ticks[i].ms + MAX_DELAY_MS < until_ms && space->ticks[i].last_pn > 0 &&
		    space->ticks[i].last_pn >= sender->lowest_pn &&
		    space->ticks[i].last_pn < node->settings.final_pn)
			lan_fail(node->lan, "a frame over 2 s old would be accepted");
}

static bool all_protect_delay(const struct lan *lan)
{
	for (size_t i = 0; i < lan->node_count; i++)
		if (!lan->nodes[i].settings.delay_protect)
			return false;
	return true;
}

void promises_check(const struct node *node)
{
	const struct lan *lan = node->lan;
	const int64_t unix_time = LAN_EPOCH + lan->now_ms / 1000 + node->clock_error;
	const uint64_t until_ms = lan->now_ms + LAN_TICK_MS;
	const uint64_t closes_ms = mka_receive_limit_ms(node->mka);

	for (const struct mka_cak *cak = node->caks_in_force;
	     cak < node->caks_in_force + LAN_MAX_CAKS; cak++)
		if (cak->start <= unix_time && unix_time < cak->end)
			lan->promises->valid_ms[node - lan->nodes][cak->ckn.bytes[0]] = lan->now_ms;
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct mka_sak *sak = mka_sak(node->mka, an);

		if (!sak)
			continue;
		check_deadline(node, sak, until_ms);
		for (size_t i = 0; all_protect_delay(lan) && i < sak->sender_count; i++)
			check_delay(node, sak, &sak->senders[i], closes_ms);
	}
}
