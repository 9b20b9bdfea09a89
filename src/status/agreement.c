#include "src/status/agreement.h"

#include <sys/param.h>
#include <time.h>

#include "src/config/config.h"
#include "src/link/agreement_words.h"
#include "src/status/report.h"

enum {
	EXPIRY_NOTICE_SECONDS = 14 * 86400,
	/* A certificate that is meant to be short-lived gets notice in its last fifth. */
	EXPIRY_NOTICE_PARTS = 5,
};

static void diagnose_peers(json_t *list, const struct mka_status *status)
{
	struct fault words;

	if (status->has_late_peer) {
		fault_set(&words,
			  "delay protection refuses all frames from %s, whose MKPDUs are late or "
			  "lost; it needs a round trip under 0.8 s",
			  sci_text(status->late_sci).text);
		report_add(list, "peer_delayed", words.text);
	}
	if (status->has_slow_peer) {
		fault_set(&words,
			  "the peer %s was dropped between two of its hellos, which are over %d s "
			  "apart; set life_time to three times its hello time",
			  sci_text(status->slow_sci).text, (int)(status->times.life_ms / 1000));
		report_add(list, "peer_slow_hello", words.text);
	}
	/* If no peer can use it, that is the link's reason already. */
	if (status->state == MKA_SECURE && status->obstacle != MKA_OBSTACLE_NONE) {
		agreement_explain_obstacle(status, &words);
		report_add(list, "key_unusable", words.text);
	}
	if (status->turns_away) {
		fault_set(&words,
			  "the group has its %d members, so %s is left out; take one out, or start "
			  "another group with its own CAK",
			  MKA_MAX_PEERS + 1, sci_text(status->turned_away_sci).text);
		report_add(list, "group_full", words.text);
	} else if (status->state == MKA_GROUP_FULL) {
		report_add(list, "group_full", "the group is full, and this gateway is left out");
	}
}

static void diagnose_expiry(json_t *list, const struct credentials *credentials)
{
	const int64_t now = time(NULL);
	struct fault words;

	for (size_t i = 0; i < CREDENTIAL_FILES; i++) {
		const struct validity validity = credentials->validity[i];

		if (validity.end == INT64_MAX ||
		    validity.end - now > MIN(EXPIRY_NOTICE_SECONDS,
					     (validity.end - validity.start) / EXPIRY_NOTICE_PARTS))
			continue;
		fault_set(&words, "our %s %s at %s; install a new one, and reload",
			  config_credential_names[i], now < validity.end ? "expires" : "expired",
			  time_text(validity.end).text);
		report_add(list, "certificate_expiring", words.text);
		return;
	}
}

static void diagnose_certificates(json_t *list, const struct eap *eap, const struct mka_status *mka)
{
	const struct eap_status status = eap_status(eap);
	struct fault words;

	if (mka->state == MKA_SECURE && !status.authenticated) {
		fault_set(&words, "the link runs on its fallback key, because %s",
			  authentication_reason(&status));
		report_add(list, "authentication_failed", words.text);
	}
	if (status.reauthentication_overdue) {
		fault_set(&words, "the link keeps its old CAK, because %s",
			  status.newer_cak_waits && !status.failure
				  ? EAP_PEER_KEEPS_OLD_CAK
				  : authentication_reason(&status));
		report_add(list, "reauthentication_overdue", words.text);
	}
	diagnose_expiry(list, status.policy->credentials);
}

void diagnose_agreement(json_t *list, const struct eap *eap, const struct mka_status *status)
{
	struct fault words;

	if (status->rekey_overdue) {
		fault_set(&words,
			  "a new key has been due for over %d s; check that a key server is live, "
			  "that every member has a valid CAK in common, and that MKPDUs cross both "
			  "ways",
			  (int)(mka_rekey_patience_ms(&status->times) / 1000));
		report_add(list, "rekey_overdue", words.text);
	}
	diagnose_peers(list, status);
	if (eap)
		diagnose_certificates(list, eap, status);
}
