#include "src/eap/sessions.h"

#include <sys/param.h>

#include "src/eap/verify.h"

static void end(struct sessions *sessions, struct mka *mka, size_t index, bool now)
{
	struct session_record *record = &sessions->list[index];

	mka_remove_derived(mka, &record->ckn, now);
	sk_X509_pop_free(record->proof.chain, X509_free);
	memmove(record, record + 1, (--sessions->count - index) * sizeof(*record));
}

void sessions_add(struct sessions *sessions, struct mka *mka, const struct session_record *record,
		  uint64_t now_ms)
{
	if (sessions->count == MAX_SESSIONS)
		end(sessions, mka, sessions_working(sessions) == sessions->list ? 1 : 0, false);

	struct session_record *added = &sessions->list[sessions->count++];

	*added = *record;
	added->began_ms = added->member_ms = now_ms;
	added->renew_ms = UINT64_MAX;
	added->peer_expiry = INT64_MAX;
	for (int i = 0; i < sk_X509_num(added->proof.chain); i++) {
		const X509 *certificate = sk_X509_value(added->proof.chain, i);
		const int64_t expiry = certificate_validity(certificate).end;

		if (expiry < added->peer_expiry) {
			added->peer_expiry = expiry;
			added->first_to_expire = certificate;
		}
	}
}

void sessions_clear(struct sessions *sessions, struct mka *mka)
{
	while (sessions->count)
		end(sessions, mka, 0, false);
}

/* Dates are left out: a CRL that has gone stale since the handshake is no cause to drop a link. */
static bool is_admitted(const struct session_record *record, const struct eap_policy *policy,
			struct eap_failure *failure)
{
	if (!record->proof.is_tls_1_3 && !policy->allow_tls_1_2)
		return eap_fail(failure, EAP_VERSION_MISMATCH,
				"the peer used TLS 1.2, which min_version no longer allows");
	if (!record->proof.is_post_quantum && policy->require_post_quantum)
		return eap_fail(failure, EAP_KEY_EXCHANGE_MISMATCH,
				"the peer used %s, which require_post_quantum no longer allows",
				record->proof.group.text);

	const struct verdict verdict = verify_peer(
		policy, record->proof.chain, !record->authenticator, VERIFY_WITHOUT_DATES, failure);

	sk_X509_pop_free(verdict.chain, X509_free);
	return verdict.error == X509_V_OK;
}

bool sessions_review(struct sessions *sessions, struct mka *mka, const struct eap_policy *policy,
		     struct eap_failure *failure)
{
	const size_t count = sessions->count;

	for (size_t i = count; i-- > 0;)
		if (!is_admitted(&sessions->list[i], policy, failure))
			end(sessions, mka, i, true);
	return sessions->count == count;
}

static bool is_in_date(const struct session_record *record, int64_t unix_time,
		       struct eap_failure *failure)
{
	if (unix_time < record->peer_expiry)
		return verify_own_dates((struct validity){INT64_MIN, record->own_expiry}, unix_time,
					failure);
	verify_explain_expiry(certificate_name_of(record->first_to_expire).text,
			      record->peer_expiry, unix_time, failure);
	return false;
}

static void follow_agreement(struct session_record *record, const struct mka *mka, uint64_t now_ms)
{
	const struct mka_cak_use use = mka_derived_use(mka, &record->ckn);

	record->has_member = use.has_member;
	record->had_member |= use.has_member;
	record->transmits = use.transmits;
	if (use.has_member)
		record->member_ms = now_ms;
}

static void explain_unused_cak(const struct sessions *sessions, struct eap_failure *failure)
{
	if (sessions_working(sessions))
		eap_fail(failure, EAP_CAK_UNUSED, EAP_PEER_KEEPS_OLD_CAK);
	else
		eap_fail(
			failure, EAP_CAK_UNUSED,
			"the handshake succeeded, but the peer runs no MKA with its CAK: check "
			"that MACsec is on there, and cak_bytes, which is 16 for hostap and Cisco");
}

bool sessions_advance(struct sessions *sessions, struct mka *mka, uint64_t life_ms, uint64_t now_ms,
		      int64_t unix_time, struct eap_failure *failure)
{
	bool superseded = false, well = true;

	for (size_t i = sessions->count; i-- > 0;) {
		struct session_record *record = &sessions->list[i];

		follow_agreement(record, mka, now_ms);
		if (!is_in_date(record, unix_time, failure)) {
			well = false;
			end(sessions, mka, i, true);
		} else if (superseded) {
			end(sessions, mka, i, false);
		} else if (now_ms - record->member_ms >= life_ms) {
			/* A peer may answer under a new CAK, and yet stay on the old one. */
			if (!record->had_member || (i > 0 && sessions->list[0].transmits)) {
				well = false;
				explain_unused_cak(sessions, failure);
			}
			end(sessions, mka, i, false);
		} else {
			superseded = record->transmits;
		}
	}
	return well;
}

const struct session_record *sessions_working(const struct sessions *sessions)
{
	const struct session_record *working = NULL;

	for (const struct session_record *record = sessions->list;
	     record < sessions->list + sessions->count; record++)
		if (record->has_member && (!working || !working->transmits))
			working = record;
	return working;
}

uint64_t session_due_ms(const struct session_record *record, const struct eap_policy *policy)
{
	if (policy->reauthenticate_after == 0)
		return record->renew_ms;
	return MIN(record->renew_ms,
		   record->began_ms + policy->reauthenticate_after * UINT64_C(1000));
}
