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

/* @return Its AN, or that of an empty entry if there is none. */
static unsigned int newest_except(const struct mka *mka, const struct installed_sak *excluded)
{
	unsigned int newest = excluded == mka->saks;

	for_each_sak(installed, mka)
		if (installed != excluded && installed->sak.serial > mka->saks[newest].sak.serial)
			newest = installed->sak.an;
	return newest;
}

static void empty(struct mka *mka, struct installed_sak *installed)
{
	if (mka->latest == installed) {
		struct installed_sak *before = &mka->saks[newest_except(mka, installed)];

		mka->latest = before->sak.serial ? before : NULL;
	}
	if (mka->transmitting == installed)
		mka->transmitting = NULL;
	OPENSSL_cleanse(installed, sizeof(*installed));
	announce(mka);
}

void saks_clear(struct mka *mka)
{
	for_each_sak(installed, mka)
		empty(mka, installed);
}

void saks_salt(const struct mka_ki *ki, uint8_t salt[MACSEC_SALT_BYTES])
{
	memcpy(salt, ki->server.bytes, MACSEC_SALT_BYTES);
	salt[0] ^= ki->number >> 8;
	salt[1] ^= ki->number;
	salt[2] ^= ki->number >> 24;
	salt[3] ^= ki->number >> 16;
}

void saks_install(struct mka *mka, const struct participant *cak, const struct mka_sak *sak,
		  uint64_t server_sci)
{
	struct installed_sak *installed = &mka->saks[sak->an];

	empty(mka, installed);
	installed->sak = *sak;
	installed->sak.serial = ++mka->last_serial;
	saks_salt(&sak->ki, installed->sak.salt);
	installed->server_sci = server_sci;
	installed->receives = server_sci == mka->settings.sci;
	installed->installed_ms = mka->now_ms;
	installed->expires_ms = mka->now_ms + mka->settings.times.life_ms;
	installed->deadline_ms = NEVER;
	installed->cak = cak;
	mka->latest = installed;
	for (size_t i = 0; i < MKA_MAX_PEERS; i++)
		installed->holders[i].delay_protect = mka->settings.delay_protect;
	deadline_follow_members(mka, installed);
	for_each_member(peer, cak)
		saks_hear(mka, cak, peer);
}

const struct installed_sak *saks_find(const struct mka *mka, const struct mka_ki *ki)
{
	for_each_sak(installed, mka)
		if (mka_ki_equal(&installed->sak.ki, ki))
			return installed;
	return NULL;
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
	if (peer->sci == mka->settings.sci || sender_index(sak, peer->sci) >= 0)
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
static bool is_wanted(const struct mka *mka, const struct installed_sak *installed,
		      const struct mkpdu_key_use *use)
{
	const struct peer *server = mka->principal->session.server;

	return (use && use->transmits) || installed == mka->transmitting ||
	       installed->server_sci == (server ? server->sci : mka->settings.sci);
}

bool saks_allow_more_time(const struct mka *mka, const struct installed_sak *installed,
			  size_t index, const struct peer *peer)
{
	return !peer->extension.present && installed == mka->latest &&
	       mka_mi_equal(&installed->sak.senders[index].mi, &peer->mi) &&
	       !installed->holders[index].confirmed &&
	       mka->now_ms - installed->installed_ms < MKA_PROGRAMMING_MS;
}

void saks_hear(struct mka *mka, const struct participant *cak, const struct peer *peer)
{
	for_each_sak(installed, mka) {
		const struct mkpdu_key_use *use = peer_use_of(peer, &installed->sak.ki);
		int index;

		learn_sci(mka, &installed->sak, peer);
		index = sender_index(&installed->sak, peer->sci);
		if (index < 0)
			continue;
		delay_hear(mka, installed, index, peer);
		belief_hear(mka, installed, index, cak, peer);
		if (!use && !saks_allow_more_time(mka, installed, index, peer))
			continue;
		installed->holders[index].confirmed |= use != NULL;
		if (installed->expires_ms < peer->expires_ms && is_wanted(mka, installed, use))
			installed->expires_ms = peer->expires_ms;
	}
}

void saks_expire(struct mka *mka)
{
	const struct installed_sak *current = mka->transmitting;
	bool retire = current && current == mka->latest && mka->now_ms >= current->retire_ms;

	for_each_sak(installed, mka) {
		deadline_follow_members(mka, installed);
		mka->cut_off |= installed == current && mka->now_ms >= installed->deadline_ms;
		if (mka->now_ms >= installed->expires_ms || mka->now_ms >= installed->deadline_ms ||
		    (retire && installed != current))
			empty(mka, installed);
	}
}

struct uptake {
	size_t receiving;
	size_t transmitting;
	bool server_transmitting;
};

static struct uptake uptake_of(const struct participant *principal,
			       const struct installed_sak *installed)
{
	struct uptake uptake = {0};

	for_each_member(peer, principal) {
		const struct mkpdu_key_use *use = peer_use_of(peer, &installed->sak.ki);

		if (!use)
			continue;
		uptake.receiving += use->receives;
		uptake.transmitting += use->transmits;
		uptake.server_transmitting |= use->transmits && peer->sci == installed->server_sci;
	}
	return uptake;
}

/*
 * A server that has just joined may know only some of us, and has no reason of its own to wait for
 * the slowest. The rest get a hello to catch up.
 */
static bool would_cut_off_a_member(const struct mka *mka, const struct installed_sak *installed)
{
	if (!mka->transmitting ||
	    mka->now_ms - installed->installed_ms >= mka->settings.times.hello_ms)
		return false;
	for_each_member(peer, mka->principal) {
		const struct mkpdu_key_use *use = peer_use_of(peer, &installed->sak.ki);

		if (!(use && use->receives) && peer_use_of(peer, &mka->transmitting->sak.ki))
			return true;
	}
	return false;
}

/*
 * The server moves when all can receive, or has waited long enough. A member never moves before the
 * server, even with no other SAK: after a restart, that is how it tells which it may have used.
 */
static bool may_transmit(const struct mka *mka, const struct installed_sak *installed)
{
	const struct session *session = &mka->principal->session;
	struct uptake uptake = uptake_of(mka->principal, installed);
	bool nothing_to_lose = !mka->transmitting;

	if (installed->server_sci != mka->settings.sci)
		return uptake.server_transmitting && !would_cut_off_a_member(mka, installed);
	if (!session->serves || installed != mka->latest || !uptake.receiving)
		return false;
	return uptake.receiving == session->member_count || nothing_to_lose ||
	       mka->now_ms - installed->installed_ms >= mka->settings.times.life_ms;
}

static void move_transmission(struct mka *mka)
{
	for_each_sak(installed, mka) {
		if ((mka->transmitting && installed->sak.serial <= mka->transmitting->sak.serial) ||
		    !may_transmit(mka, installed))
			continue;
		belief_carry_over(mka, installed);
		mka->transmitting = installed;
		installed->retire_ms = mka->now_ms + mka->settings.times.life_ms + MKA_RETIRE_MS;
		announce(mka);
	}
}

static void settle(struct mka *mka, struct installed_sak *installed)
{
	uint64_t retire_ms = mka->now_ms + MKA_RETIRE_MS;

	if (installed->settled)
		return;
	installed->settled = retire_ms >= installed->retire_ms ||
			     uptake_of(mka->principal, installed).transmitting ==
				     mka->principal->session.member_count;
	if (installed->settled)
		installed->retire_ms = retire_ms;
}

/* Our report lets the others transmit, so it waits for an SA for each of them, within reason. */
static void prepare_reception(struct mka *mka, struct installed_sak *installed)
{
	if (installed->receives)
		return;
	for_each_participant(participant, mka)
		for_each_peer(peer, participant)
			learn_sci(mka, &installed->sak, peer);
	installed->receives =
		knows_all_senders(&installed->sak) ||
		mka->now_ms - installed->installed_ms >= 2 * mka->settings.times.hello_ms;
	if (installed->receives)
		announce(mka);
}

void saks_advance(struct mka *mka)
{
	bool muted = false;

	for_each_participant(participant, mka)
		muted |= participant->session.duplicate_sci || participant->session.looped;
	mka->generation += muted != mka->muted;
	mka->muted = muted;

	for_each_sak(installed, mka)
		prepare_reception(mka, installed);
	if (!mka->principal)
		return;
	move_transmission(mka);
	if (mka->transmitting)
		settle(mka, mka->transmitting);
}

bool saks_want_rekey(const struct mka *mka)
{
	const struct installed_sak *latest = mka->latest;
	uint64_t lifetime_ms = mka->settings.rekey_after_ms;

	return latest->sak.serial <= mka->rekey_serial || deadline_wants_rekey(mka, latest) ||
	       latest->last_pn >= kay_pending_exhaustion(mka) ||
	       (lifetime_ms && mka->now_ms - latest->installed_ms >= lifetime_ms);
}

static struct mkpdu_key_use use_of(const struct mka *mka, const struct installed_sak *installed)
{
	/* wpa_supplicant takes a lowest PN of 0 for a fault, even in an empty entry. */
	if (!installed->sak.serial)
		return (struct mkpdu_key_use){.lowest_pn = 1};

	uint64_t sent = delay_pn_to_report(mka, installed);

	return (struct mkpdu_key_use){
		.ki = installed->sak.ki,
		.an = installed->sak.an,
		.transmits = installed == mka->transmitting,
		.receives = installed->receives,
		.lowest_pn = sent < mka->settings.final_pn ? sent + 1 : sent,
	};
}

void saks_report(const struct mka *mka, struct mkpdu_sak_use *use)
{
	const struct installed_sak *latest = mka->latest;
	const struct installed_sak *old = mka->transmitting;

	if (!latest)
		return;
	if (!old || old == latest)
		old = &mka->saks[newest_except(mka, latest)];
	*use = (struct mkpdu_sak_use){
		.present = true,
		.delay_protect = mka->settings.delay_protect,
		.extended = mka->settings.suite->pn_bits > 32,
		.keys = {use_of(mka, latest), use_of(mka, old)},
	};
}

void mka_note_pn(struct mka *mka, uint64_t serial, uint64_t last_pn)
{
	for_each_sak(installed, mka)
		if (installed->sak.serial == serial)
			installed->last_pn = last_pn;
}
