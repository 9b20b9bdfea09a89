#include "src/status/tls.h"

#include "src/config/config.h"
#include "src/status/counters.h"
#include "src/status/text.h"

static const char *const counter_names[EAP_COUNTER_COUNT] = {
	[EAP_FRAMES_SENT] = "frames_sent",
	[EAP_FRAMES_ACCEPTED] = "frames_accepted",
	[EAP_FRAMES_MALFORMED] = "frames_malformed",
	[EAP_FRAMES_IGNORED] = "frames_ignored",
	[EAP_HANDSHAKES_SUCCEEDED] = "handshakes_succeeded",
	[EAP_HANDSHAKES_FAILED] = "handshakes_failed",
};

static const char *const cause_names[EAP_CAUSE_COUNT] = {
	[EAP_WRONG_CA] = "wrong_ca",
	[EAP_WRONG_NAME] = "wrong_name",
	[EAP_PEER_EXPIRED] = "peer_certificate_expired",
	[EAP_PEER_NOT_YET_VALID] = "peer_certificate_not_yet_valid",
	[EAP_PEER_REVOKED] = "peer_certificate_revoked",
	[EAP_PEER_HAS_NO_CERTIFICATE] = "peer_has_no_certificate",
	[EAP_WRONG_USAGE] = "wrong_usage",
	[EAP_BAD_CERTIFICATE] = "bad_certificate",
	[EAP_OWN_EXPIRED] = "own_certificate_expired",
	[EAP_OWN_NOT_YET_VALID] = "own_certificate_not_yet_valid",
	[EAP_CRL_UNUSABLE] = "crl_unusable",
	[EAP_REFUSED] = "refused_by_peer",
	[EAP_VERSION_MISMATCH] = "version_mismatch",
	[EAP_KEY_EXCHANGE_MISMATCH] = "key_exchange_mismatch",
	[EAP_OTHER_METHOD] = "peer_declines_eap_tls",
	[EAP_OWN_ADDRESS] = "same_address",
	[EAP_STALLED] = "handshake_stalled",
	[EAP_TLS_ERROR] = "tls_error",
	[EAP_CAK_UNUSED] = "cak_unused",
};

/* In Unix time. A file that has no end is left out. */
static json_t *describe_expiries(const struct eap_status *status)
{
	const struct validity *validity = status->policy->credentials->validity;
	json_t *expiries =
		json_pack("{sI sI}", "own", (json_int_t)validity[CREDENTIAL_CERTIFICATE].end, "ca",
			  (json_int_t)validity[CREDENTIAL_CA].end);

	if (status->authenticated)
		json_object_set_new(expiries, "peer", json_integer(status->peer_expiry));
	if (validity[CREDENTIAL_CRL].end != INT64_MAX)
		json_object_set_new(expiries, "crl", json_integer(validity[CREDENTIAL_CRL].end));
	return expiries;
}

static json_t *describe_session(const struct eap_status *status)
{
	const enum eap_role role =
		status->authenticator ? EAP_ROLE_AUTHENTICATOR : EAP_ROLE_SUPPLICANT;

	return json_pack("{ss ss ss sI}", "role", config_role_names[role], "version",
			 status->is_tls_1_3 ? "1.3" : "1.2", "group", status->group.text,
			 "age_seconds", (json_int_t)(status->age_ms / 1000));
}

static json_t *describe_failure(const struct eap_failure *failure)
{
	return failure ? json_pack("{ss so}", "code", cause_names[failure->cause], "text",
				   status_text(failure->words.text))
		       : json_null();
}

json_t *status_of_tls(const struct eap *eap)
{
	const struct eap_status status = eap_status(eap);
	json_t *counters = counters_named(counter_names, status.counters, EAP_COUNTER_COUNT);
	json_t *document =
		json_pack("{sb so so sn sn sn sn so so so}", "authenticated", status.authenticated,
			  "name", status_text(status.policy->credentials->name.text), "peer_name",
			  status_text(status.policy->peer_name.text), "role", "version", "group",
			  "age_seconds", "expires", describe_expiries(&status), "failure",
			  describe_failure(status.failure), "counters", counters);

	if (status.authenticated)
		json_object_update_new(document, describe_session(&status));
	return document;
}
