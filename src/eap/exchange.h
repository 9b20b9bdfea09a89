/*
 * One run of EAP-TLS with one party, in either role (RFC 5216 2.1, RFC 9190 2.1): TLS cut into
 * fragments that go in lock step, of which only the authenticator repeats any.
 */
#ifndef MACSECD_EAP_EXCHANGE_H
#define MACSECD_EAP_EXCHANGE_H

#include "src/eap/eapol.h"
#include "src/eap/tls.h"

/** Zeroed, there is none. */
struct exchange {
	bool is_open;
	bool authenticator;
	uint8_t party[ADDRESS_BYTES];
	struct tls *tls; /**< NULL once it has an outcome, and has said all that it had to. */
	enum tls_outcome outcome;
	bool has_work;    /**< A whole message waits for exchange_work(). */
	bool has_input;   /**< The party has sent TLS, and not only acknowledgements. */
	size_t room;      /**< For TLS data in one frame. */
	size_t put_bytes; /**< Of the message that is arriving. */

	uint8_t id; /**< Of the latest request. */
	unsigned int rounds;
	uint8_t answered[(UINT8_MAX + 1) / 8]; /**< A supplicant's bit for each earlier request. */
	uint64_t moved_ms;
	bool stall_noted;

	struct eapol_message last; /**< What we last said. */
	uint8_t last_data[EAPOL_MAX_DATA_BYTES];
	uint64_t send_ms; /**< When to send that, or UINT64_MAX. */
	uint64_t resend_gap_ms;
};

enum exchange_hearing {
	EXCHANGE_IGNORED,
	EXCHANGE_MOVED,
	EXCHANGE_REPEATED, /**< It is the request that `last` answers. */
	EXCHANGE_BROKE,    /**< It has ended, with a failure. */
};

/**
 * Ends any exchange, and opens another. @p id is of the message that led to it: the identity for
 * an authenticator, and the start for a supplicant. @return false if memory is short.
 */
bool exchange_open(struct exchange *exchange, const struct eap_policy *policy, bool authenticator,
		   const uint8_t party[ADDRESS_BYTES], uint8_t id, size_t max_frame_bytes,
		   uint64_t now_ms);

void exchange_close(struct exchange *exchange);

/** Takes a message from the party. */
enum exchange_hearing exchange_hear(struct exchange *exchange, const struct eapol_message *message,
				    uint64_t now_ms, struct eap_failure *failure);

/** For an exchange that has work. @p keys and @p proof are set if it succeeds. */
enum tls_outcome exchange_work(struct exchange *exchange, uint64_t now_ms, int64_t unix_time,
			       struct eap_keys *keys, struct tls_proof *proof,
			       struct eap_failure *failure);

/** Records that `last` has left. */
void exchange_sent(struct exchange *exchange, uint64_t now_ms);

bool exchange_is_with(const struct exchange *exchange, const uint8_t address[ADDRESS_BYTES]);

/** Whether it has no outcome yet, and has moved within @p ms or is waiting for us. */
bool exchange_is_lively(const struct exchange *exchange, uint64_t now_ms, uint64_t ms);

#endif
