/* EAP on one link: frames to the exchange or to opening.c, and outcomes to the sessions. */
#include <stdlib.h>
#include <sys/param.h>

#include <openssl/crypto.h>

#include "src/eap/pae.h"
#include "src/eap/timing.h"
#include "src/eap/verify.h"

struct eap *eap_create(const struct eap_settings *settings, struct mka *mka, mka_random_fn *random,
		       eap_send_fn *send, void *context)
{
	struct eap *eap = malloc(sizeof(*eap));

	if (!eap)
		return NULL;
	*eap = (struct eap){*settings, mka, random, send, .context = context};
	credentials_hold(settings->policy.credentials);
	opening_start_afresh(eap);
	return eap;
}

void eap_destroy(struct eap *eap)
{
	if (!eap)
		return;
	exchange_close(&eap->exchange);
	sessions_clear(&eap->sessions, eap->mka);
	credentials_release(eap->settings.policy.credentials);
	free(eap);
}

static void note_failure(struct eap *eap, const struct eap_failure *failure)
{
	eap->failure = *failure;
	eap->failure_ms = eap->now_ms;
}

static bool admits_the_same(const struct eap_policy *was, const struct eap_policy *is)
{
	return credentials_share_file(was->credentials, is->credentials, CREDENTIAL_CA) &&
	       credentials_share_file(was->credentials, is->credentials, CREDENTIAL_CRL) &&
	       strcmp(was->peer_name.text, is->peer_name.text) == 0 &&
	       was->allow_tls_1_2 == is->allow_tls_1_2 &&
	       was->require_post_quantum == is->require_post_quantum;
}

static bool offers_the_same(const struct eap_policy *was, const struct eap_policy *is)
{
	return credentials_share_file(was->credentials, is->credentials, CREDENTIAL_CERTIFICATE) &&
	       credentials_share_file(was->credentials, is->credentials, CREDENTIAL_CA) &&
	       was->role == is->role && was->cak_bytes == is->cak_bytes;
}

void eap_configure(struct eap *eap, const struct eap_settings *settings, uint64_t now_ms)
{
	const struct eap_policy was = eap->settings.policy, *is = &eap->settings.policy;
	struct eap_failure failure;

	eap->now_ms = now_ms;
	eap->settings = *settings;
	credentials_hold(is->credentials);

	const bool must_review = !admits_the_same(&was, is),
		   must_renew = !offers_the_same(&was, is);

	/* A handshake that is under way may have passed the old checks already. */
	if (must_review || must_renew) {
		exchange_close(&eap->exchange);
		opening_start_afresh(eap);
	}
	if (must_review && !sessions_review(&eap->sessions, eap->mka, is, &failure))
		note_failure(eap, &failure);
	for (size_t i = 0; must_renew && i < eap->sessions.count; i++)
		eap->sessions.list[i].renew_ms = MIN(eap->sessions.list[i].renew_ms, now_ms);
	credentials_release(was.credentials);
}

static void fail_handshake(struct eap *eap, const struct eap_failure *failure)
{
	eap->counters[EAP_HANDSHAKES_FAILED]++;
	note_failure(eap, failure);
}

/* @return Whether the message was the exchange's, and then @p moved tells if it got on. */
static bool continue_exchange(struct eap *eap, const struct eapol_message *message, bool *moved)
{
	struct eap_failure failure;
	const enum exchange_hearing hearing =
		exchange_hear(&eap->exchange, message, eap->now_ms, &failure);

	*moved = hearing == EXCHANGE_MOVED;
	if (hearing == EXCHANGE_BROKE)
		fail_handshake(eap, &failure);
	if (hearing == EXCHANGE_REPEATED)
		pae_answer(eap, &eap->exchange.last);
	return hearing != EXCHANGE_IGNORED;
}

/* Some carriers send our frames back, so this counts only if nothing else explains a silence. */
static void note_own_address(struct eap *eap)
{
	struct eap_failure failure;

	if (eap->sessions.count || eap->failure.cause != EAP_NO_FAILURE)
		return;
	eap_fail(&failure, EAP_OWN_ADDRESS,
		 "EAP comes from our own port's address: give each gateway its own, or look for a "
		 "loop");
	note_failure(eap, &failure);
}

bool eap_receive(struct eap *eap, uint64_t now_ms, const uint8_t *frame, size_t length)
{
	const struct eapol_message message = eapol_decode(frame, length);
	const uint8_t *source = frame + SOURCE_AT;
	bool accepted = false, engaged = false;

	eap->now_ms = now_ms;
	if (message.kind == EAPOL_MALFORMED) {
		eap->counters[EAP_FRAMES_MALFORMED]++;
		return false;
	}
	if (exchange_is_with(&eap->exchange, source))
		accepted = continue_exchange(eap, &message, &engaged);
	if (memcmp(source, eap->settings.addresses.source, ADDRESS_BYTES) == 0) {
		note_own_address(eap);
	} else if (!accepted) {
		const enum opening_hearing hearing = opening_hear(eap, source, &message);

		accepted = hearing != OPENING_IGNORED;
		engaged = hearing == OPENING_ENGAGED;
	}
	eap->counters[accepted ? EAP_FRAMES_ACCEPTED : EAP_FRAMES_IGNORED]++;
	return engaged;
}

enum eap_work eap_pending_work(const struct eap *eap)
{
	if (!eap->exchange.has_work)
		return EAP_NO_WORK;
	return tls_is_nearly_done(eap->exchange.tls) ? EAP_BRIEF_WORK : EAP_COSTLY_WORK;
}

/* The MSK and the CAK exist only here. MKA keeps the two keys that it derives from the CAK. */
static bool begin_session(struct eap *eap, const struct eap_keys *keys,
			  struct session_record *record, struct eap_failure *failure)
{
	struct mka_key cak = {.length = eap->settings.policy.cak_bytes};
	const bool added = eap_derive_cak(keys, eap->settings.addresses.source, record->peer, &cak,
					  &record->ckn) &&
			   mka_add_derived(eap->mka, &record->ckn, &cak, record->authenticator);

	OPENSSL_cleanse(&cak, sizeof(cak));
	if (!added)
		return eap_fail(failure, EAP_TLS_ERROR, "there is not enough memory for a new CAK");
	sessions_add(&eap->sessions, eap->mka, record, eap->now_ms);
	eap->counters[EAP_HANDSHAKES_SUCCEEDED]++;
	return true;
}

void eap_work(struct eap *eap, uint64_t now_ms, int64_t unix_time)
{
	const struct validity own =
		eap->settings.policy.credentials->validity[CREDENTIAL_CERTIFICATE];
	struct session_record record = {
		.authenticator = eap->exchange.authenticator,
		.own_expiry = own.end,
	};
	struct eap_failure failure;
	struct eap_keys keys;

	eap->now_ms = now_ms;
	memcpy(record.peer, eap->exchange.party, ADDRESS_BYTES);

	const enum tls_outcome outcome =
		exchange_work(&eap->exchange, now_ms, unix_time, &keys, &record.proof, &failure);

	/* A certificate that is out of date is still shown, so that the peer can say so too. */
	if (outcome != TLS_GOES_ON &&
	    (!verify_own_dates(own, unix_time, &failure) || outcome == TLS_FAILED ||
	     !begin_session(eap, &keys, &record, &failure))) {
		sk_X509_pop_free(record.proof.chain, X509_free);
		fail_handshake(eap, &failure);
	}
	OPENSSL_cleanse(&keys, sizeof(keys));
}

static void advance_exchange(struct eap *eap)
{
	struct exchange *exchange = &eap->exchange;
	struct eap_failure failure;

	if (!exchange->is_open || exchange->has_work)
		return;
	if (exchange->outcome == TLS_GOES_ON && !exchange->stall_noted &&
	    !exchange_is_lively(exchange, eap->now_ms, EAP_STALL_MS)) {
		exchange->stall_noted = true;
		eap_fail(&failure, EAP_STALLED,
			 "the peer stopped answering in the middle of a handshake: if the path "
			 "drops long frames, set carrier_mtu at both ends");
		fail_handshake(eap, &failure);
	}
	if (eap->now_ms - exchange->moved_ms >= EAP_ABANDON_MS)
		exchange_close(exchange);
	else if (eap->now_ms >= exchange->send_ms && pae_send(eap, EAP_TO_PARTY, &exchange->last))
		exchange_sent(exchange, eap->now_ms);
}

void eap_advance(struct eap *eap, uint64_t now_ms, int64_t unix_time)
{
	const struct sessions *sessions = &eap->sessions;
	const bool was_new = sessions->count && !sessions->list[sessions->count - 1].had_member;
	struct eap_failure failure;

	eap->now_ms = now_ms;
	if (!sessions_advance(&eap->sessions, eap->mka, eap->settings.life_ms, now_ms, unix_time,
			      &failure)) {
		note_failure(eap, &failure);
		if (failure.cause == EAP_CAK_UNUSED)
			eap->call_ms = now_ms + EAP_UNUSED_PAUSE_MS;
	} else if (was_new && sessions->count && sessions->list[sessions->count - 1].had_member) {
		/* Only MKA shows that the peer, too, counts the handshake a success. */
		eap->failure.cause = EAP_NO_FAILURE;
		opening_start_afresh(eap);
	}
	if (now_ms - eap->failure_ms >= EAP_FAILURE_MS)
		eap->failure.cause = EAP_NO_FAILURE;
	advance_exchange(eap);
	opening_advance(eap);
}

struct eap_status eap_status(const struct eap *eap)
{
	const struct sessions *sessions = &eap->sessions;
	const struct session_record *working = sessions_working(sessions);
	struct eap_status status = {
		.policy = &eap->settings.policy,
		.failure = eap->failure.cause == EAP_NO_FAILURE ? NULL : &eap->failure,
		.authenticated = sessions->count > 0,
	};

	memcpy(status.counters, eap->counters, sizeof(status.counters));
	if (!status.authenticated)
		return status;

	const struct session_record *shown = working ?: &sessions->list[sessions->count - 1];
	const uint64_t due_ms = session_due_ms(shown, status.policy);

	status.reauthentication_overdue =
		working && eap->now_ms > due_ms && eap->now_ms - due_ms >= EAP_OVERDUE_MS;
	status.newer_cak_waits = shown != &sessions->list[sessions->count - 1];
	status.authenticator = shown->authenticator;
	status.is_tls_1_3 = shown->proof.is_tls_1_3;
	status.group = shown->proof.group;
	status.peer_expiry = shown->peer_expiry;
	status.age_ms = eap->now_ms - shown->began_ms;
	return status;
}
