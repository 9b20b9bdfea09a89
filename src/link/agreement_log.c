#include "src/link/agreement_log.h"

#include <inttypes.h>

#include "src/common/clock.h"
#include "src/common/fingerprint.h"
#include "src/common/log.h"

enum {
	STEP_MS = 1000
};

static const struct {
	const char *name;
	const char *reason; /* NULL where it depends on what was heard. */
} states[MKA_STATE_COUNT] = {
	[MKA_SECURE] = {"secure", NULL},
	[MKA_NO_VALID_KEY] = {"no_valid_key",
			      "no CAK is valid now: check the start and end of each "
			      "key, and the clock"},
	[MKA_NO_PEER] = {"no_peer",
			 "no peer heard: check that it runs MKA; if a switch or carrier swallows "
			 "MKPDUs, set eapol_address, or also eapol_ethertype, at both ends"},
	[MKA_UNKNOWN_CKN] = {"unknown_ckn", NULL},
	[MKA_WRONG_CAK] = {"wrong_cak", "wrong CAK: a peer has our CKN, but its MKPDUs fail their "
					"ICV; give both ends the same CAK"},
	[MKA_NOT_HEARD] = {"not_heard", "a peer is heard, but has not heard us: check the path "
					"towards it, and that it accepts our eapol_address"},
	[MKA_DUPLICATE_SCI] = {"duplicate_sci", "another live member has our SCI, so nothing is "
						"sent: give each its own [link.tx] sci"},
	[MKA_NO_KEY_SERVER] = {"no_key_server", "no member offers to be key server: give one a "
						"priority below 255"},
	[MKA_CIPHER_MISMATCH] = {"cipher_mismatch", NULL},
	[MKA_CONFIDENTIALITY_MISMATCH] = {"confidentiality_mismatch", NULL},
	[MKA_AWAITING_KEY] = {"awaiting_key", "waiting for a SAK from the key server"},
	[MKA_KEY_NOT_ACCEPTED] =
		{"key_not_accepted",
		 "no peer has installed our SAK: if this lasts, check that cipher, "
		 "encrypt and offset are the same at both ends"},
	[MKA_PN_EXHAUSTED] = {"pn_exhausted",
			      "the SAK has used its last PN, and the key server has "
			      "not replaced it"},
};

static const char *const confidentiality_settings[] = {
	[MKA_INTEGRITY_ONLY] = "encrypt = false",
	[MKA_OFFSET_0] = "encrypt = true and offset = 0",
	[MKA_OFFSET_30] = "encrypt = true and offset = 30",
	[MKA_OFFSET_50] = "encrypt = true and offset = 50",
};

const char *agreement_state_name(enum mka_state state)
{
	return states[state].name;
}

static void explain_cipher(uint64_t offered, struct fault *reason)
{
	const struct macsec_suite *suite;

	for (size_t i = 0; (suite = macsec_suite_at(i)) && suite->id != offered; i++)
		continue;
	if (suite)
		fault_set(reason, "the key server offers %s: set the same cipher at both ends",
			  suite->name);
	else if (offered)
		fault_set(reason,
			  "the key server offers the unknown suite %016" PRIx64
			  ": set the same cipher at both ends",
			  offered);
	else
		fault_set(reason, "the key server offers no MACsec: turn it on there");
}

bool agreement_reason(const struct mka *mka, struct fault *reason)
{
	struct mka_status status;

	mka_status(mka, &status);
	switch (status.state) {
	case MKA_SECURE:
		return false;
	case MKA_UNKNOWN_CKN:
		fault_set(
			reason,
			"unknown CKN: a peer uses %s, which names no key that is valid here; give "
			"both ends the same CKN",
			ckn_text(&status.unknown_ckn).text);
		break;
	case MKA_CIPHER_MISMATCH:
		explain_cipher(status.offered_suite, reason);
		break;
	case MKA_CONFIDENTIALITY_MISMATCH:
		fault_set(reason, "the key server offers %s: set the same at both ends",
			  confidentiality_settings[status.offered_confidentiality]);
		break;
	default:
		fault_set(reason, "%s", states[status.state].reason);
	}
	return true;
}

/* Every agreement passes through these states, so they are worth a line only if they last. */
static bool is_a_step(enum mka_state state)
{
	return state == MKA_NO_PEER || state == MKA_NOT_HEARD || state == MKA_AWAITING_KEY ||
	       state == MKA_KEY_NOT_ACCEPTED;
}

static void log_state(const struct mka *mka, const char *link, enum mka_state state,
		      struct agreement_logged *logged)
{
	struct fault reason;

	if (state != logged->status.state) {
		logged->state_since_ms = clock_ms();
		logged->state_explained = false;
	}
	if (logged->state_explained ||
	    (is_a_step(state) && clock_ms() - logged->state_since_ms < STEP_MS))
		return;
	logged->state_explained = true;
	if (agreement_reason(mka, &reason))
		log_warning("link %s: no key agreement: %s", link, reason.text);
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

void agreement_log_changes(const struct mka *mka, const char *link, struct agreement_logged *logged)
{
	struct mka_status status;

	mka_status(mka, &status);
	log_group(link, &status, &logged->status);
	log_sak(link, mka_transmit_sak(mka), logged);
	log_state(mka, link, status.state, logged);
	if (status.retiring && !logged->status.retiring)
		log_warning(
			"link %s: the CAK named %s has ended or been removed, but its peers have "
			"no other yet: they may go on with it for %d s at most",
			link, ckn_text(&status.ckn).text, MKA_REVOCATION_MS / 1000);
	if (status.rekey_overdue && !logged->status.rekey_overdue)
		log_warning("link %s: a new key has been due for %d s, and none has been agreed",
			    link, MKA_REKEY_PATIENCE_MS / 1000);
	logged->status = status;
}
