#include "src/link/agreement_log.h"

#include <inttypes.h>

#include "src/common/clock.h"
#include "src/common/fingerprint.h"
#include "src/common/log.h"
#include "src/link/agreement_words.h"

enum {
	STEP_MS = 1000
};

/* Any agreement may pass through these states, so they are worth a line only if they last. */
static bool is_a_step(const struct eap *eap, enum mka_state state)
{
	return state == MKA_NO_PEER || state == MKA_NOT_HEARD || state == MKA_AWAITING_KEY ||
	       state == MKA_KEY_NOT_ACCEPTED || state == MKA_GROUP_FULL ||
	       state == MKA_UNCONFIRMED ||
	       (eap && (state == MKA_NO_VALID_KEY || state == MKA_UNKNOWN_CKN));
}

static void log_state(const struct eap *eap, const char *link, const struct mka_status *status,
		      struct agreement_logged *logged)
{
	const char *name = agreement_state_name(eap, status->state);
	struct fault reason;

	if (name != logged->state) {
		logged->state = name;
		logged->state_since_ms = clock_ms();
		logged->state_explained = false;
	}
	if (logged->state_explained ||
	    (is_a_step(eap, status->state) && clock_ms() - logged->state_since_ms < STEP_MS))
		return;
	logged->state_explained = true;
	if (agreement_reason(eap, status, &reason))
		log_warning("link %s: no key agreement: %s", link, reason.text);
}

static void log_handshakes(const struct eap *eap, const char *link, struct agreement_logged *logged)
{
	const struct eap_status status = eap_status(eap);
	const enum eap_cause cause = status.failure ? status.failure->cause : EAP_NO_FAILURE;

	if (status.counters[EAP_HANDSHAKES_SUCCEEDED] > logged->handshakes)
		log_info("link %s: authenticated the peer \"%s\" by its certificate", link,
			 status.policy->peer_name.text);
	if (status.failure && cause != logged->cause)
		log_warning("link %s: authentication failed: %s", link, status.failure->words.text);
	logged->handshakes = status.counters[EAP_HANDSHAKES_SUCCEEDED];
	logged->cause = cause;
}

static void log_group(const char *link, const struct mka_status *now, const struct mka_status *was)
{
	if (now->live_peers == was->live_peers && mka_ckn_equal(&now->ckn, &was->ckn) &&
	    now->key_server_sci == was->key_server_sci &&
	    now->has_key_server == was->has_key_server)
		return;
	if (now->live_peers == 0)
		log_warning("link %s: no live peer is left", link);
	else
		log_info("link %s: %zu live peer%s under CKN %s, key server %s%s", link,
			 now->live_peers, now->live_peers == 1 ? "" : "s", ckn_text(&now->ckn).text,
			 now->has_key_server ? sci_text(now->key_server_sci).text : "none",
			 now->is_key_server ? " (this gateway)" : "");
}

static void log_sak(const char *link, const struct mka_sak *sak, struct agreement_logged *logged)
{
	if (!sak || sak->serial == logged->serial)
		return;
	logged->serial = sak->serial;
	log_info("link %s: transmitting with AN %u, key number %" PRIu32 ", key fingerprint %s",
		 link, sak->an, sak->ki.number,
		 fingerprint_text(sak->key.bytes, sak->key.length).text);
}

void agreement_log_changes(const struct key_source *keys, const char *link,
			   struct agreement_logged *logged)
{
	struct mka_status status;

	mka_status(keys->mka, &status);
	if (keys->eap)
		log_handshakes(keys->eap, link, logged);
	log_group(link, &status, &logged->status);
	log_sak(link, mka_transmit_sak(keys->mka), logged);
	log_state(keys->eap, link, &status, logged);
	if (status.retiring && !logged->status.retiring)
		log_warning(
			"link %s: the CAK named %s has ended or been removed, but its peers have "
			"no other yet: they may go on with it for %d s at most",
			link, ckn_text(&status.ckn).text, MKA_REVOCATION_MS / 1000);
	if (status.rekey_overdue && !logged->status.rekey_overdue)
		log_warning("link %s: a new key has been due for %d s, and none has been agreed",
			    link, (int)(mka_rekey_patience_ms(&status.times) / 1000));
	if (status.turns_away && !logged->status.turns_away)
		log_warning("link %s: the group is full, so %s is left out", link,
			    sci_text(status.turned_away_sci).text);
	logged->status = status;
}
