/*
 * Who begins an exchange, when, and in which role.
 *
 *   supplicant                       authenticator
 *   Start                       ->
 *                               <-   Request/Identity
 *   Response/Identity           ->                        opens its exchange
 *   opens its exchange          <-   Request/TLS, start
 *
 * The first three moves keep no state, and the last two are rationed. With role = "auto" both ends
 * send Start, and the lower address authenticates. A peer that holds to the other role gets its way
 * after EAP_CONCEDE_MS.
 */
#include <sys/param.h>

#include "src/eap/pae.h"
#include "src/eap/timing.h"

static const struct eapol_message start = {.kind = EAPOL_START};

static bool may_be(const struct eap *eap, enum eap_role role)
{
	return eap->settings.policy.role == EAP_ROLE_AUTO || eap->settings.policy.role == role;
}

static bool would_rather_be(const struct eap *eap, enum eap_role role, const uint8_t *peer)
{
	const bool lower = memcmp(eap->settings.addresses.source, peer, ADDRESS_BYTES) < 0;

	if (eap->settings.policy.role != EAP_ROLE_AUTO)
		return eap->settings.policy.role == role;
	return lower == (role == EAP_ROLE_AUTHENTICATOR);
}

static struct eapol_message identity_request(const struct eap *eap)
{
	return (struct eapol_message){EAP_REQUEST, eap->opening_id, .type = EAP_TYPE_IDENTITY};
}

/* Only a RADIUS server cares for this name. Our peer goes by the certificate. */
static struct eapol_message identity_response(const struct eap *eap, uint8_t id)
{
	const char *name = eap->settings.policy.credentials->name.text;

	return (struct eapol_message){EAP_RESPONSE, id, .type = EAP_TYPE_IDENTITY,
				      .data = (const uint8_t *)name, .length = strlen(name)};
}

/*
 * A working link belongs to its peer, which displaces any other party. But a peer may come back
 * from a crash with another address, so once in a life time a stranger gets a moment to begin.
 */
static bool listens_to(struct eap *eap, const uint8_t *source)
{
	const struct session_record *working = sessions_working(&eap->sessions);
	const bool is_peer = working && memcmp(working->peer, source, ADDRESS_BYTES) == 0;

	if (exchange_is_lively(&eap->exchange, eap->now_ms, EAP_HOLD_MS))
		return is_peer && !exchange_is_with(&eap->exchange, source);
	if (!working || is_peer)
		return true;
	if (!eap->stranger_ms || eap->now_ms >= eap->stranger_ms + eap->settings.life_ms) {
		memcpy(eap->stranger, source, ADDRESS_BYTES);
		eap->stranger_ms = eap->now_ms + EAP_HOLD_MS;
	}
	return eap->now_ms < eap->stranger_ms && memcmp(eap->stranger, source, ADDRESS_BYTES) == 0;
}

/* A Start of ours would make the authenticator begin again. */
static void put_off_call(struct eap *eap, uint64_t ms)
{
	eap->call_ms = MAX(eap->call_ms, eap->now_ms + ms);
}

static enum opening_hearing answer(struct eap *eap, struct eapol_message message)
{
	if (!pae_answer(eap, &message))
		return OPENING_IGNORED;
	if (message.kind == EAP_RESPONSE) {
		eap->concession.pending = false;
		put_off_call(eap, EAP_HOLD_MS);
	}
	return OPENING_ANSWERED;
}

/* Answers a move for the other role with our own, and prepares to give way. */
static enum opening_hearing insist_on_role(struct eap *eap, const struct eapol_message *theirs,
					   struct eapol_message ours)
{
	struct concession *concession = &eap->concession;

	if (!pae_answer(eap, &ours))
		return OPENING_IGNORED;
	if (!concession->pending)
		concession->due_ms = eap->now_ms + EAP_CONCEDE_MS;
	*concession = (struct concession){true, concession->due_ms, theirs->kind, theirs->id};
	put_off_call(eap, EAP_HOLD_MS);
	return exchange_is_lively(&eap->exchange, eap->now_ms, EAP_ABANDON_MS) ? OPENING_ANSWERED
									       : OPENING_ENGAGED;
}

static void choose_opening_id(struct eap *eap)
{
	uint8_t random = 0;

	/* Frames of the last exchange may still be under way, so we skip its identifiers. */
	(void)eap->random(eap->context, &random, sizeof(random));
	eap->opening_id += 64 + random % 128;
}

static enum opening_hearing open_exchange(struct eap *eap, const uint8_t *party, uint8_t id,
					  bool authenticator)
{
	if (!pae_spend(eap, &eap->handshake_credit_ms, EAP_HANDSHAKE_BURST,
		       EAP_HANDSHAKE_INTERVAL_MS) ||
	    !exchange_open(&eap->exchange, &eap->settings.policy, authenticator, party, id,
			   eap->settings.max_frame_bytes, eap->now_ms))
		return OPENING_IGNORED;
	eap->concession.pending = false;
	put_off_call(eap, EAP_FIRST_CALL_MS);
	choose_opening_id(eap);
	return OPENING_ENGAGED;
}

static bool starts_tls(const struct eapol_message *message)
{
	return message->kind == EAP_REQUEST && message->type == EAP_TYPE_TLS &&
	       message->flags & EAP_TLS_START;
}

/* On a slow path both ends may have conceded, and then both have begun as authenticator. */
static bool must_give_way(const struct eap *eap, const uint8_t *source)
{
	const struct exchange *exchange = &eap->exchange;

	return exchange->authenticator && exchange->rounds == 0 &&
	       exchange_is_with(exchange, source) &&
	       would_rather_be(eap, EAP_ROLE_SUPPLICANT, source);
}

static enum opening_hearing hear_request(struct eap *eap, const uint8_t *source,
					 const struct eapol_message *request)
{
	static const uint8_t only_method = EAP_TYPE_TLS;

	switch (request->type) {
	case EAP_TYPE_IDENTITY:
		if (would_rather_be(eap, EAP_ROLE_SUPPLICANT, source))
			return answer(eap, identity_response(eap, request->id));
		return insist_on_role(eap, request, identity_request(eap));
	case EAP_TYPE_TLS:
		return starts_tls(request) ? open_exchange(eap, source, request->id, false)
					   : OPENING_IGNORED;
	case EAP_TYPE_NOTIFICATION: /* RFC 3748 5.2 */
		return answer(eap, (struct eapol_message){EAP_RESPONSE, request->id,
							  .type = EAP_TYPE_NOTIFICATION});
	default: /* RFC 3748 5.3.1 */
		return answer(eap, (struct eapol_message){
					   EAP_RESPONSE, request->id, .type = EAP_TYPE_NAK,
					   .data = &only_method, .length = sizeof(only_method)});
	}
}

enum opening_hearing opening_hear(struct eap *eap, const uint8_t source[ADDRESS_BYTES],
				  const struct eapol_message *message)
{
	const bool is_start = message->kind == EAPOL_START && may_be(eap, EAP_ROLE_AUTHENTICATOR);
	const bool is_request = message->kind == EAP_REQUEST && may_be(eap, EAP_ROLE_SUPPLICANT);
	const bool is_identity =
		message->kind == EAP_RESPONSE && message->type == EAP_TYPE_IDENTITY &&
		message->id == eap->opening_id && may_be(eap, EAP_ROLE_AUTHENTICATOR);

	if (starts_tls(message) && must_give_way(eap, source))
		return open_exchange(eap, source, message->id, false);
	if ((!is_start && !is_request && !is_identity) || !listens_to(eap, source))
		return OPENING_IGNORED;
	if (is_request)
		return hear_request(eap, source, message);
	if (is_identity)
		return open_exchange(eap, source, message->id, true);
	if (would_rather_be(eap, EAP_ROLE_AUTHENTICATOR, source))
		return answer(eap, identity_request(eap));
	return insist_on_role(eap, message, start);
}

static void concede(struct eap *eap)
{
	const struct eapol_message message = eap->concession.kind == EAPOL_START
						     ? identity_request(eap)
						     : identity_response(eap, eap->concession.id);

	eap->concession.pending = !pae_send(eap, EAP_TO_PARTY, &message);
}

static bool needs_handshake(const struct eap *eap)
{
	const struct sessions *sessions = &eap->sessions;

	return sessions->count == 0 ||
	       eap->now_ms >=
		       session_due_ms(&sessions->list[sessions->count - 1], &eap->settings.policy);
}

/* A supplicant soon stops sending Start, so with "auto" every call but the first tries both. */
static void call(struct eap *eap)
{
	const struct eapol_message request = identity_request(eap);
	const enum eap_role role = eap->settings.policy.role;

	if (role != EAP_ROLE_AUTHENTICATOR)
		pae_send(eap, EAP_TO_PEER, &start);
	if (role == EAP_ROLE_AUTHENTICATOR || (role == EAP_ROLE_AUTO && eap->calls > 0))
		pae_send(eap, EAP_TO_PEER, &request);

	const uint64_t gap_ms = (uint64_t)EAP_FIRST_CALL_MS << eap->calls;

	eap->calls += gap_ms < EAP_LONGEST_CALL_MS;
	eap->call_ms = eap->now_ms + gap_ms;
}

void opening_start_afresh(struct eap *eap)
{
	eap->calls = 0;
	eap->call_ms = 0;
	choose_opening_id(eap);
}

void opening_advance(struct eap *eap)
{
	const struct session_record *working = sessions_working(&eap->sessions);
	const bool is_strangers = working && !exchange_is_with(&eap->exchange, working->peer);

	if (eap->concession.pending && eap->now_ms >= eap->concession.due_ms)
		concede(eap);
	if (needs_handshake(eap) && eap->now_ms >= eap->call_ms &&
	    (is_strangers || !exchange_is_lively(&eap->exchange, eap->now_ms, EAP_STALL_MS)))
		call(eap);
}
