/*
 * A SAK is installed for reception everywhere before anyone transmits with it, and the one before
 * it stays until the last frames have arrived, so a rollover loses nothing (802.1X 9.10, 12.2).
 * MKPDUs report two SAKs, but up to four are held: one rollover may overtake another.
 */
#include <openssl/crypto.h>

#include "src/mka/kay.h"

static void announce(struct mka *mka)
{
	mka->generation++;
	for_each_participant(participant, mka)
		participant->session.has_news |= participant->session.member_count > 0;
}

/* @return Its AN, or that of an empty slot if there is none. */
static unsigned int newest_except(const struct mka *mka, const struct slot *excluded)
{
	unsigned int newest = excluded == mka->slots;

	for_each_slot(slot, mka)
		if (slot != excluded && slot->sak.serial > mka->slots[newest].sak.serial)
			newest = slot->sak.an;
	return newest;
}

static void empty(struct mka *mka, struct slot *slot)
{
	if (mka->latest == slot) {
		struct slot *before = &mka->slots[newest_except(mka, slot)];

		mka->latest = before->sak.serial ? before : NULL;
	}
	if (mka->transmitting == slot)
		mka->transmitting = NULL;
	OPENSSL_cleanse(slot, sizeof(*slot));
	announce(mka);
}

void slots_clear(struct mka *mka)
{
	for_each_slot(slot, mka)
		empty(mka, slot);
}

void slots_salt(const struct mka_ki *ki, uint8_t salt[MACSEC_SALT_BYTES])
{
	memcpy(salt, ki->server.bytes, MACSEC_SALT_BYTES);
	salt[0] ^= ki->number >> 8;
	salt[1] ^= ki->number;
	salt[2] ^= ki->number >> 24;
	salt[3] ^= ki->number >> 16;
}

void slots_install(struct mka *mka, const struct participant *cak, const struct mka_sak *sak,
		   uint64_t server_sci)
{
	struct slot *slot = &mka->slots[sak->an];

	empty(mka, slot);
	slot->sak = *sak;
	slot->sak.serial = ++mka->last_serial;
	slots_salt(&sak->ki, slot->sak.salt);
	slot->server_sci = server_sci;
	slot->receives = server_sci == mka->settings.sci;
	slot->installed_ms = mka->now_ms;
	slot->expires_ms = mka->now_ms + MKA_LIFE_MS;
	slot->deadline_ms = NEVER;
	slot->cak = cak;
	mka->latest = slot;
	for (size_t i = 0; i < MKA_MAX_PEERS; i++)
		slot->holders[i].delay_protect = mka->settings.delay_protect;
	deadline_follow_members(mka, slot);
	for_each_member(peer, cak)
		slots_hear(mka, peer);
}

/* @return Its place among the senders, or -1. */
static int index_by_sci(const struct mka_sak *sak, uint64_t sci)
{
	for (size_t i = 0; i < sak->sender_count; i++)
		if (sak->senders[i].sci_known && sak->senders[i].sci == sci)
			return (int)i;
	return -1;
}

static struct mka_sender *sender_by_mi(struct mka_sak *sak, const struct mka_mi *mi)
{
	for (size_t i = 0; i < sak->sender_count; i++)
		if (mka_mi_equal(&sak->senders[i].mi, mi))
			return &sak->senders[i];
	return NULL;
}

static bool knows_all_senders(const struct mka_sak *sak)
{
	for (size_t i = 0; i < sak->sender_count; i++)
		if (!sak->senders[i].sci_known)
			return false;
	return true;
}

/* The key server lists a SAK's holders by MI; each one's SCI comes from its own MKPDUs. */
static void learn_sci(struct mka *mka, struct mka_sak *sak, const struct peer *peer)
{
	if (peer->sci == mka->settings.sci || index_by_sci(sak, peer->sci) >= 0)
		return;

	struct mka_sender *sender = sender_by_mi(sak, &peer->mi);

	/* wpa_supplicant may give a latecomer the SAK that the others already have. */
	if (!sender && !kay_uses_ssci(mka) && peer_use_of(peer, &sak->ki) &&
	    knows_all_senders(sak) && sak->sender_count < MKA_MAX_PEERS)
		sender = &sak->senders[sak->sender_count++];
	if (!sender || sender->sci_known)
		return;
	sender->mi = peer->mi;
	sender->sci = peer->sci;
	sender->sci_known = true;
	mka->generation++;
}

/* A SAK whose server lost its place before anyone transmitted with it is left to expire. */
static bool is_wanted(const struct mka *mka, const struct slot *slot,
		      const struct mkpdu_key_use *use)
{
	const struct peer *server = mka->principal->session.server;

	return use->transmits || slot == mka->transmitting ||
	       slot->server_sci == (server ? server->sci : mka->settings.sci);
}

void slots_hear(struct mka *mka, const struct peer *peer)
{
	for_each_slot(slot, mka) {
		const struct mkpdu_key_use *use = peer_use_of(peer, &slot->sak.ki);
		int index;

		learn_sci(mka, &slot->sak, peer);
		index = index_by_sci(&slot->sak, peer->sci);
		if (index < 0)
			continue;
		delay_hear(mka, slot, index, peer);
		if (!use)
			continue;
		slot->holders[index].confirmed = true;
		if (slot->expires_ms < peer->expires_ms && is_wanted(mka, slot, use))
			slot->expires_ms = peer->expires_ms;
	}
}

void slots_expire(struct mka *mka)
{
	const struct slot *current = mka->transmitting;
	bool retire = current && current == mka->latest && mka->now_ms >= current->retire_ms;

	for_each_slot(slot, mka) {
		deadline_follow_members(mka, slot);
		mka->cut_off |= slot == current && mka->now_ms >= slot->deadline_ms;
		if (mka->now_ms >= slot->expires_ms || mka->now_ms >= slot->deadline_ms ||
		    (retire && slot != current))
			empty(mka, slot);
	}
}

struct uptake {
	size_t receiving;
	size_t transmitting;
	bool server_transmitting;
};

static struct uptake uptake_of(const struct participant *principal, const struct slot *slot)
{
	struct uptake uptake = {0};

	for_each_member(peer, principal) {
		const struct mkpdu_key_use *use = peer_use_of(peer, &slot->sak.ki);

		if (!use)
			continue;
		uptake.receiving += use->receives;
		uptake.transmitting += use->transmits;
		uptake.server_transmitting |= use->transmits && peer->sci == slot->server_sci;
	}
	return uptake;
}

/* A server that has just joined may know only some of us. It gets a hello to meet the rest. */
static bool would_cut_off_a_member(const struct mka *mka, const struct slot *slot)
{
	if (!mka->transmitting || mka->now_ms - slot->installed_ms >= MKA_HELLO_MS)
		return false;
	for_each_member(peer, mka->principal)
		if (index_by_sci(&slot->sak, peer->sci) < 0 &&
		    peer_use_of(peer, &mka->transmitting->sak.ki))
			return true;
	return false;
}

/*
 * The server moves when all can receive, or has waited long enough. A member never moves before the
 * server, even with no other SAK: after a restart, that is how it tells which it may have used.
 */
static bool may_transmit(const struct mka *mka, const struct slot *slot)
{
	const struct session *session = &mka->principal->session;
	struct uptake uptake = uptake_of(mka->principal, slot);
	bool nothing_to_lose = !mka->transmitting;

	if (slot->server_sci != mka->settings.sci)
		return uptake.server_transmitting && !would_cut_off_a_member(mka, slot);
	if (!session->serves || slot != mka->latest || !uptake.receiving)
		return false;
	return uptake.receiving == session->member_count || nothing_to_lose ||
	       mka->now_ms - slot->installed_ms >= MKA_LIFE_MS;
}

static void move_transmission(struct mka *mka)
{
	for_each_slot(slot, mka) {
		if ((mka->transmitting && slot->sak.serial <= mka->transmitting->sak.serial) ||
		    !may_transmit(mka, slot))
			continue;
		mka->transmitting = slot;
		slot->retire_ms = mka->now_ms + MKA_LIFE_MS + MKA_RETIRE_MS;
		announce(mka);
	}
}

static void settle(struct mka *mka, struct slot *slot)
{
	uint64_t retire_ms = mka->now_ms + MKA_RETIRE_MS;

	if (slot->settled)
		return;
	slot->settled =
		retire_ms >= slot->retire_ms || uptake_of(mka->principal, slot).transmitting ==
							mka->principal->session.member_count;
	if (slot->settled)
		slot->retire_ms = retire_ms;
}

/* Our report lets the others transmit, so it waits for an SA for each of them, within reason. */
static void prepare_reception(struct mka *mka, struct slot *slot)
{
	if (slot->receives)
		return;
	for_each_participant(participant, mka)
		for_each_peer(peer, participant)
			learn_sci(mka, &slot->sak, peer);
	slot->receives = knows_all_senders(&slot->sak) ||
			 mka->now_ms - slot->installed_ms >= 2 * MKA_HELLO_MS;
	if (slot->receives)
		announce(mka);
}

void slots_advance(struct mka *mka)
{
	bool muted = false;

	for_each_participant(participant, mka)
		muted |= participant->session.duplicate_sci;
	mka->generation += muted != mka->muted;
	mka->muted = muted;

	for_each_slot(slot, mka)
		prepare_reception(mka, slot);
	if (!mka->principal)
		return;
	move_transmission(mka);
	if (mka->transmitting)
		settle(mka, mka->transmitting);
}

bool slots_want_rekey(const struct mka *mka)
{
	const struct slot *latest = mka->latest;
	uint64_t lifetime_ms = mka->settings.rekey_after_ms;

	return latest->sak.serial <= mka->rekey_serial || deadline_wants_rekey(mka, latest) ||
	       latest->last_pn >= kay_pending_exhaustion(mka) ||
	       (lifetime_ms && mka->now_ms - latest->installed_ms >= lifetime_ms);
}

static struct mkpdu_key_use use_of(const struct mka *mka, const struct slot *slot)
{
	/* wpa_supplicant takes a lowest PN of 0 for a fault, even in an empty slot. */
	if (!slot->sak.serial)
		return (struct mkpdu_key_use){.lowest_pn = 1};

	uint64_t sent = delay_pn_to_report(mka, slot);

	return (struct mkpdu_key_use){
		.ki = slot->sak.ki,
		.an = slot->sak.an,
		.transmits = slot == mka->transmitting,
		.receives = slot->receives,
		.lowest_pn = sent < mka->settings.final_pn ? sent + 1 : sent,
	};
}

void slots_report(const struct mka *mka, struct mkpdu_sak_use *use)
{
	const struct slot *latest = mka->latest;
	const struct slot *old = mka->transmitting;

	if (!latest)
		return;
	if (!old || old == latest)
		old = &mka->slots[newest_except(mka, latest)];
	*use = (struct mkpdu_sak_use){
		.present = true,
		.delay_protect = mka->settings.delay_protect,
		.extended = mka->settings.suite->pn_bits > 32,
		.keys = {use_of(mka, latest), use_of(mka, old)},
	};
}

void mka_note_pn(struct mka *mka, uint64_t serial, uint64_t last_pn)
{
	for_each_slot(slot, mka)
		if (slot->sak.serial == serial)
			slot->last_pn = last_pn;
}
