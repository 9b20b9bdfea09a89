/* Putting a message on the wire, and the rations that keep a flood from drawing another. */
#include <sys/param.h>

#include "src/eap/pae.h"
#include "src/eap/timing.h"

bool pae_send(struct eap *eap, enum eap_audience audience, const struct eapol_message *message)
{
	uint8_t frame[EAPOL_MAX_FRAME_BYTES];
	const size_t length = eapol_encode(message, &eap->settings.addresses, frame);
	const bool sent = eap->send(eap->context, audience, frame, length);

	eap->counters[EAP_FRAMES_SENT] += sent;
	return sent;
}

bool pae_spend(const struct eap *eap, uint64_t *credit_ms, uint64_t burst, uint64_t interval_ms)
{
	if (*credit_ms > eap->now_ms + (burst - 1) * interval_ms)
		return false;
	*credit_ms = MAX(*credit_ms, eap->now_ms) + interval_ms;
	return true;
}

bool pae_answer(struct eap *eap, const struct eapol_message *message)
{
	return pae_spend(eap, &eap->answer_credit_ms, EAP_ANSWER_BURST, EAP_ANSWER_INTERVAL_MS) &&
	       pae_send(eap, EAP_TO_SENDER, message);
}
