#include "src/eap/exchange.h"

#include <string.h>
#include <sys/param.h>

#include "src/eap/timing.h"

enum {
	/* Bounds on what a stranger can make us store (RFC 5216 2.1.5), and send. */
	MAX_MESSAGE_BYTES = 64 << 10,
	MAX_ROUNDS = 200,
	LEAST_ROOM = 64,
};

_Static_assert(MAX_ROUNDS < UINT8_MAX, "no identifier comes round again within one exchange");

void exchange_close(struct exchange *exchange)
{
	tls_end(exchange->tls);
	*exchange = (struct exchange){0};
}

static void say(struct exchange *exchange, struct eapol_message message, uint64_t now_ms)
{
	exchange->id += message.kind == EAP_REQUEST;
	exchange->last = message;
	exchange->last.id = exchange->id;
	exchange->last.data = exchange->last_data;
	exchange->send_ms = now_ms;
	exchange->resend_gap_ms = EAP_FIRST_RESEND_MS;
}

static size_t output_bytes(const struct exchange *exchange)
{
	return exchange->tls ? tls_output_bytes(exchange->tls) : 0;
}

/* The next fragment of what TLS has to say. If that is nothing, it is an acknowledgement. */
static void say_fragment(struct exchange *exchange, uint8_t flags, uint64_t now_ms)
{
	const size_t left = output_bytes(exchange), length = MIN(left, exchange->room);

	/* RFC 5216 2.1.5: only the first of several fragments has the total length. */
	if (length < left)
		flags |= exchange->last.flags & EAP_TLS_MORE ? EAP_TLS_MORE
							     : EAP_TLS_MORE | EAP_TLS_LENGTH;
	if (length)
		tls_take(exchange->tls, exchange->last_data, length);
	say(exchange,
	    (struct eapol_message){
		    .kind = exchange->authenticator ? EAP_REQUEST : EAP_RESPONSE,
		    .type = EAP_TYPE_TLS,
		    .flags = flags,
		    .total_bytes = left,
		    .length = length,
	    },
	    now_ms);
}

/* Goes on after a step, or after an acknowledgement. */
static void say_next(struct exchange *exchange, uint64_t now_ms)
{
	const bool succeeded = exchange->outcome == TLS_SUCCEEDED;

	if (exchange->authenticator && output_bytes(exchange) == 0)
		say(exchange, (struct eapol_message){.kind = succeeded ? EAP_SUCCESS : EAP_FAILURE},
		    now_ms);
	else
		say_fragment(exchange, 0, now_ms);

	/* The secrets from which the MSK could be made again go as soon as they can. */
	if (exchange->outcome != TLS_GOES_ON && output_bytes(exchange) == 0) {
		tls_end(exchange->tls);
		exchange->tls = NULL;
	}
}

static void note_request(struct exchange *exchange, uint8_t id)
{
	exchange->id = id;
	exchange->answered[id / 8] |= 1 << id % 8;
}

bool exchange_open(struct exchange *exchange, const struct eap_policy *policy, bool authenticator,
		   const uint8_t party[ADDRESS_BYTES], uint8_t id, size_t max_frame_bytes,
		   uint64_t now_ms)
{
	const size_t frame_bytes = MAX(max_frame_bytes, EAPOL_MOST_HEADER_BYTES + LEAST_ROOM);

	exchange_close(exchange);
	exchange->tls = tls_begin(policy, authenticator);
	if (!exchange->tls)
		return false;
	exchange->is_open = true;
	exchange->authenticator = authenticator;
	memcpy(exchange->party, party, ADDRESS_BYTES);
	exchange->room = MIN(frame_bytes, EAPOL_MAX_FRAME_BYTES) - EAPOL_MOST_HEADER_BYTES;
	exchange->moved_ms = now_ms;
	exchange->send_ms = UINT64_MAX;
	exchange->has_work = !authenticator; /* The client speaks first. */
	note_request(exchange, id);
	if (authenticator)
		say_fragment(exchange, EAP_TLS_START, now_ms);
	return true;
}

static enum exchange_hearing hear_fragment(struct exchange *exchange,
					   const struct eapol_message *message, uint64_t now_ms,
					   struct eap_failure *failure)
{
	const bool is_acknowledgement = output_bytes(exchange) > 0 || !exchange->tls;

	exchange->moved_ms = now_ms;
	exchange->send_ms = UINT64_MAX;
	exchange->put_bytes += message->length;
	exchange->has_input |= message->length > 0;
	note_request(exchange, message->id);
	if (++exchange->rounds > MAX_ROUNDS || exchange->put_bytes > MAX_MESSAGE_BYTES ||
	    (!is_acknowledgement && message->length &&
	     !tls_put(exchange->tls, message->data, message->length))) {
		eap_fail(
			failure, EAP_TLS_ERROR,
			"the peer's handshake takes over %d frames or %d KB at a time: shorten its "
			"chain, or raise its fragment size",
			MAX_ROUNDS, MAX_MESSAGE_BYTES >> 10);
		exchange_close(exchange);
		return EXCHANGE_BROKE;
	}
	if (is_acknowledgement)
		say_next(exchange, now_ms);
	else if (message->flags & EAP_TLS_MORE)
		say_fragment(exchange, 0, now_ms);
	else
		exchange->has_work = true;
	return EXCHANGE_MOVED;
}

/* RFC 3748 4.1: a response counts only if it has the identifier of the open request. */
static enum exchange_hearing hear_response(struct exchange *exchange,
					   const struct eapol_message *message, uint64_t now_ms,
					   struct eap_failure *failure)
{
	if (message->kind != EAP_RESPONSE || message->id != exchange->id)
		return EXCHANGE_IGNORED;
	if (message->type == EAP_TYPE_TLS)
		return hear_fragment(exchange, message, now_ms, failure);
	if (message->type != EAP_TYPE_NAK || exchange->rounds > 0)
		return EXCHANGE_IGNORED;
	eap_fail(failure, EAP_OTHER_METHOD,
		 "the peer declines EAP-TLS: turn it on there, and give the peer a certificate");
	exchange->outcome = TLS_FAILED;
	say_next(exchange, now_ms);
	return EXCHANGE_BROKE;
}

/*
 * Success is not authenticated, so it proves nothing, and keys come from TLS alone (RFC 9190 2.5).
 * Failure can end only a handshake, never what an earlier one has set up.
 */
static enum exchange_hearing hear_request(struct exchange *exchange,
					  const struct eapol_message *message, uint64_t now_ms,
					  struct eap_failure *failure)
{
	if (message->kind == EAP_FAILURE && message->id == exchange->id &&
	    exchange->outcome == TLS_GOES_ON) {
		/* hostapd sends no alert, but it has seen nothing yet except what we offer. */
		if (!exchange->has_input)
			eap_fail(failure, EAP_VERSION_MISMATCH,
				 "the peer refuses our first message, and does not say why: turn "
				 "TLS 1.3 on there, or set min_version = \"1.2\" and no "
				 "require_post_quantum");
		else
			eap_fail(failure, EAP_REFUSED,
				 "the peer refuses our certificate, and does not say why: see its "
				 "log");
		exchange_close(exchange);
		return EXCHANGE_BROKE;
	}
	if (message->kind != EAP_REQUEST || message->type != EAP_TYPE_TLS)
		return EXCHANGE_IGNORED;

	const bool is_start = message->flags & EAP_TLS_START;

	/* RFC 3748 4.1: a repeated request gets the same response, and is not worked on again. */
	if (message->id == exchange->id && is_start == (exchange->rounds == 0))
		return EXCHANGE_REPEATED;
	if (is_start || exchange->answered[message->id / 8] & 1 << message->id % 8)
		return EXCHANGE_IGNORED;
	return hear_fragment(exchange, message, now_ms, failure);
}

enum exchange_hearing exchange_hear(struct exchange *exchange, const struct eapol_message *message,
				    uint64_t now_ms, struct eap_failure *failure)
{
	if (exchange->has_work)
		return EXCHANGE_IGNORED;
	return exchange->authenticator ? hear_response(exchange, message, now_ms, failure)
				       : hear_request(exchange, message, now_ms, failure);
}

enum tls_outcome exchange_work(struct exchange *exchange, uint64_t now_ms, int64_t unix_time,
			       struct eap_keys *keys, struct tls_proof *proof,
			       struct eap_failure *failure)
{
	exchange->outcome = tls_step(exchange->tls, unix_time, failure);
	if (exchange->outcome == TLS_SUCCEEDED && !tls_conclude(exchange->tls, keys, proof)) {
		exchange->outcome = TLS_FAILED;
		eap_fail(failure, EAP_TLS_ERROR, "OpenSSL gives no keys for this handshake");
	}
	/* Each flight of a client draws an answer, unless it was not whole. */
	if (exchange->outcome == TLS_GOES_ON && exchange->authenticator &&
	    output_bytes(exchange) == 0) {
		exchange->outcome = TLS_FAILED;
		eap_fail(failure, EAP_REFUSED,
			 "the peer broke off the handshake, and does not say why: see its log");
	}
	exchange->has_work = false;
	exchange->put_bytes = 0;
	exchange->moved_ms = now_ms;
	say_next(exchange, now_ms);
	return exchange->outcome;
}

void exchange_sent(struct exchange *exchange, uint64_t now_ms)
{
	if (exchange->last.kind == EAP_REQUEST) {
		exchange->send_ms = now_ms + exchange->resend_gap_ms;
		exchange->resend_gap_ms = MIN(2 * exchange->resend_gap_ms, EAP_LONGEST_RESEND_MS);
	} else if (exchange->last.kind == EAP_RESPONSE) {
		exchange->send_ms = UINT64_MAX;
	} else {
		exchange_close(exchange);
	}
}

bool exchange_is_with(const struct exchange *exchange, const uint8_t address[ADDRESS_BYTES])
{
	return exchange->is_open && memcmp(exchange->party, address, ADDRESS_BYTES) == 0;
}

bool exchange_is_lively(const struct exchange *exchange, uint64_t now_ms, uint64_t ms)
{
	return exchange->is_open && exchange->outcome == TLS_GOES_ON &&
	       (exchange->has_work || now_ms - exchange->moved_ms < ms);
}
