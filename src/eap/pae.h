/* The Port Access Entity's insides, shared by the files of this folder alone. */
#ifndef MACSECD_EAP_PAE_H
#define MACSECD_EAP_PAE_H

#include "src/eap/eap.h"
#include "src/eap/exchange.h"
#include "src/eap/sessions.h"

/** With role = "auto": the peer's move that we follow at due_ms, unless it has given way. */
struct concession {
	bool pending;
	uint64_t due_ms;
	enum eapol_kind kind; /**< A Start, or a request for our identity. */
	uint8_t id;
};

struct eap {
	struct eap_settings settings;
	struct mka *mka;
	mka_random_fn *random;
	eap_send_fn *send;
	void *context;
	uint64_t now_ms;

	struct exchange exchange;
	struct sessions sessions;
	struct eap_failure failure;
	uint64_t failure_ms;
	uint64_t counters[EAP_COUNTER_COUNT];

	/* opening.c's. */
	uint8_t opening_id; /**< Of our request for an identity, until an exchange opens. */
	uint64_t call_ms;   /**< When we may next ask for a handshake. */
	unsigned int calls;
	struct concession concession;
	uint8_t stranger[ADDRESS_BYTES]; /**< The last stranger that a working link listened to, */
	uint64_t stranger_ms;            /**< and until when. */
	uint64_t answer_credit_ms; /**< For the rations: when all that was spent is paid for. */
	uint64_t handshake_credit_ms;
};

/* send.c */

bool pae_send(struct eap *eap, enum eap_audience audience, const struct eapol_message *message);

/** Sends @p message to whoever sent the frame in hand, within the ration for that. */
bool pae_answer(struct eap *eap, const struct eapol_message *message);

/** Spends from a ration. @return false if it is used up. */
bool pae_spend(const struct eap *eap, uint64_t *credit_ms, uint64_t burst, uint64_t interval_ms);

/* opening.c: who begins an exchange, when, and in which role. */

enum opening_hearing {
	OPENING_IGNORED,
	OPENING_ANSWERED,
	OPENING_ENGAGED, /**< The sender is now our party. */
};

/** Takes a message that belongs to no exchange. */
enum opening_hearing opening_hear(struct eap *eap, const uint8_t source[ADDRESS_BYTES],
				  const struct eapol_message *message);

void opening_advance(struct eap *eap);

/** Lets the next call go out at once. */
void opening_start_afresh(struct eap *eap);

#endif
