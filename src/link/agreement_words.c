#include "src/link/agreement_words.h"

#include <inttypes.h>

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
	[MKA_NOT_HEARD] =
		{"not_heard",
		 "a peer is heard, but has not heard us: check the path "
		 "towards it, and that it accepts our eapol_address; some switches also need "
		 "icv_indicator = true, or a CKN of 32 bytes"},
	[MKA_DUPLICATE_SCI] = {"duplicate_sci", "another live member has our SCI, so nothing is "
						"sent: give each its own [link.tx] sci"},
	[MKA_NO_KEY_SERVER] = {"no_key_server", "no member offers to be key server: give one a "
						"priority below 255"},
	[MKA_CIPHER_MISMATCH] = {"cipher_mismatch", NULL},
	[MKA_CONFIDENTIALITY_MISMATCH] = {"confidentiality_mismatch", NULL},
	[MKA_AWAITING_KEY] = {"awaiting_key",
			      "waiting for the key server to send a SAK, and to start using it"},
	[MKA_KEY_NOT_ACCEPTED] =
		{"key_not_accepted",
		 "no peer has installed our SAK: if this lasts, check that cipher, "
		 "encrypt and offset are the same at both ends"},
	[MKA_PN_EXHAUSTED] = {"pn_exhausted",
			      "the SAK has used its last PN, and the key server has "
			      "not replaced it"},
	[MKA_GROUP_FULL] = {"group_full", "the group has its 33 members, and no room for us: take "
					  "one out, or start another group with its own CAK"},
	[MKA_LOOPED] = {"looped",
			"another link of this gateway is heard under the same CAK, so "
			"nothing is sent: their wires are joined; part them, or give each "
			"link its own CAK"},
	[MKA_KEY_UNUSABLE] = {"key_unusable", NULL},
	[MKA_UNCONFIRMED] = {"unconfirmed", NULL},
};

static const char *const confidentiality_settings[] = {
	[MKA_INTEGRITY_ONLY] = "encrypt = false",
	[MKA_OFFSET_0] = "encrypt = true and offset = 0",
	[MKA_OFFSET_30] = "encrypt = true and offset = 30",
	[MKA_OFFSET_50] = "encrypt = true and offset = 50",
};

/* While a CAK is missing, or its successor has failed, these states say less than EAP can. */
static bool waits_for_eap(const struct eap *eap, enum mka_state state, struct eap_status *status)
{
	if (!eap || (state != MKA_NO_VALID_KEY && state != MKA_NO_PEER && state != MKA_UNKNOWN_CKN))
		return false;
	*status = eap_status(eap);
	return !status->authenticated || status->failure;
}

const char *agreement_state_name(const struct eap *eap, enum mka_state state)
{
	struct eap_status waiting;

	if (waits_for_eap(eap, state, &waiting))
		return waiting.failure ? "authentication_failed" : "authenticating";
	return states[state].name;
}

const char *authentication_reason(const struct eap_status *status)
{
	if (status->failure)
		return status->failure->words.text;
	return "no peer has finished EAP-TLS: check that it runs, and can take the other role; "
	       "if a switch or carrier swallows EAPOL, set eapol_address, or also "
	       "eapol_ethertype, at both ends";
}

void agreement_explain_obstacle(const struct mka_status *status, struct fault *reason)
{
	static const char *const causes[] = {
		[MKA_OBSTACLE_CAPABILITY] = "advertises too little capability for our encrypt and "
					    "offset: set both to what it can do",
		[MKA_OBSTACLE_SUITE] = "announces its ciphers, and ours is not among them: set the "
				       "same cipher at both ends",
		[MKA_OBSTACLE_FRAMES] =
			"reports our SAK as installed, but its frames fail under it: check that it "
			"has our cipher; under XPN, a Catalyst needs ssci-based-on-sci",
		[MKA_OBSTACLE_UNPROVEN] =
			"reports our SAK as installed, but speaks an MKA that is older than our "
			"cipher, and has sent no frame: send one from there, or set cipher = "
			"\"gcm-aes-128\", which is all that wpa_supplicant 2.10 has",
	};

	fault_set(reason, "the peer %s %s", sci_text(status->obstacle_sci).text,
		  causes[status->obstacle]);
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

bool agreement_reason(const struct eap *eap, const struct mka_status *status, struct fault *reason)
{
	struct eap_status waiting;

	if (waits_for_eap(eap, status->state, &waiting)) {
		fault_set(reason, "%s", authentication_reason(&waiting));
		return true;
	}
	switch (status->state) {
	case MKA_SECURE:
		return false;
	case MKA_UNKNOWN_CKN:
		fault_set(
			reason,
			"unknown CKN: a peer uses %s, which names no key that is valid here; give "
			"both ends the same %s",
			ckn_text(&status->unknown_ckn).text,
			eap ? "cak_bytes, which is 16 for hostap and Cisco" : "CKN");
		break;
	case MKA_KEY_NOT_ACCEPTED:
	case MKA_KEY_UNUSABLE:
	case MKA_UNCONFIRMED:
		if (status->obstacle == MKA_OBSTACLE_NONE)
			fault_set(reason, "%s", states[MKA_KEY_NOT_ACCEPTED].reason);
		else
			agreement_explain_obstacle(status, reason);
		break;
	case MKA_CIPHER_MISMATCH:
		explain_cipher(status->offered_suite, reason);
		break;
	case MKA_CONFIDENTIALITY_MISMATCH:
		fault_set(reason, "the key server offers %s: set the same at both ends",
			  confidentiality_settings[status->offered_confidentiality]);
		break;
	default:
		fault_set(reason, "%s", states[status->state].reason);
	}
	return true;
}
