/*
 * Delay protection (802.1X 9.10.1). A sender reports the PN that it had reached a moment ago, and
 * receivers refuse what is below it. That alone fails if the reports are held back with the frames.
 * But each report echoes an MKPDU of ours, so we know a time that it cannot be older than, and a
 * sender whose last report may be too old has all its frames refused.
 */
#include <sys/param.h>

#include "src/mka/kay.h"

/* Far more than any replay window, and within what a 64-bit PN's recovery can bridge. */
#define RESYNC_MARGIN (UINT64_C(1) << 30)

/*
 * Without delay protection a report only keeps a receiver within reach of a sender whose frames it
 * has long missed, and one past exhaustion may be false: an older macsecd asks for a SAK that way.
 */
static uint64_t lowest_acceptable(const struct mka *mka, const struct peer *peer, uint64_t reported)
{
	if (peer->use.delay_protect)
		return reported;
	if (reported > RESYNC_MARGIN && reported < kay_pending_exhaustion(mka))
		return reported - RESYNC_MARGIN;
	return 0;
}

/* Such a request clears the flag too, and must not lift the limit. */
static bool has_turned_it_off(const struct mka *mka, const struct peer *peer)
{
	return peer->use.present && !peer->use.delay_protect &&
	       peer->use.keys[0].lowest_pn <= kay_pending_exhaustion(mka);
}

void delay_hear(const struct mka *mka, struct installed_sak *installed, size_t index,
		const struct peer *peer)
{
	const struct mkpdu_key_use *use = peer_use_of(peer, &installed->sak.ki);
	struct mka_sender *sender = &installed->sak.senders[index];
	struct holder *holder = &installed->holders[index];

	if (peer->use.delay_protect || has_turned_it_off(mka, peer))
		holder->delay_protect = peer->use.delay_protect;
	if (!use)
		return;
	sender->lowest_pn = MAX(sender->lowest_pn, lowest_acceptable(mka, peer, use->lowest_pn));
	if (peer->use.delay_protect)
		holder->reported_ms = MAX(holder->reported_ms, peer->echoed_ms);
	if (use == &peer->use.keys[0] && !use->transmits && peer->sci == installed->server_sci)
		installed->unused_ms = MAX(installed->unused_ms, peer->echoed_ms);
}

/* Nobody sends with a SAK before its server does, so until then it needs no reports. */
static uint64_t timely_until_ms(const struct installed_sak *installed, size_t index)
{
	const struct holder *holder = &installed->holders[index];

	return holder->delay_protect
		       ? MAX(holder->reported_ms, installed->unused_ms) + MKA_REPORT_LIFE_MS
		       : NEVER;
}

uint64_t delay_limit_ms(const struct installed_sak *installed)
{
	uint64_t limit_ms = NEVER;

	for (size_t i = 0; i < installed->sak.sender_count; i++)
		if (!installed->sak.senders[i].late)
			limit_ms = MIN(limit_ms, timely_until_ms(installed, i));
	return limit_ms;
}

void delay_advance(const struct mka *mka, struct installed_sak *installed)
{
	struct pn_sample *newest = &installed->samples[PN_SAMPLES - 1];

	if (installed->server_sci == mka->settings.sci && !installed->retire_ms)
		installed->unused_ms = mka->now_ms;
	for (size_t i = 0; i < installed->sak.sender_count; i++)
		installed->sak.senders[i].late = mka->now_ms >= timely_until_ms(installed, i);
	if (mka->now_ms - newest->taken_ms < MKA_REPORT_LAG_MS / (PN_SAMPLES - 1))
		return;
	memmove(installed->samples, installed->samples + 1, (PN_SAMPLES - 1) * sizeof(*newest));
	*newest = (struct pn_sample){mka->now_ms, installed->last_pn};
}

uint64_t delay_pn_to_report(const struct mka *mka, const struct installed_sak *installed)
{
	for (const struct pn_sample *sample = installed->samples;
	     sample < installed->samples + PN_SAMPLES; sample++)
		if (mka->now_ms - sample->taken_ms <= MKA_REPORT_LAG_MS)
			return sample->last_pn;
	return installed->last_pn;
}

/* A peer's reports are only as fresh as the MKPDU of ours that they echo, and so are ours. */
uint64_t delay_hello_ms(const struct mka *mka, const struct participant *participant)
{
	uint64_t hello_ms = NEVER;

	for_each_member(peer, participant) {
		if (!mka->settings.delay_protect && !peer->use.delay_protect)
			continue;
		if (mka->now_ms - peer->echoed_ms > MKA_REPORT_LIFE_MS / 3)
			return MKA_TICK_MS / 2;
		hello_ms = MKA_REPORT_HELLO_MS;
	}
	return hello_ms;
}
