/* Key agreement in words, for the log and the status. */
#ifndef MACSECD_LINK_AGREEMENT_WORDS_H
#define MACSECD_LINK_AGREEMENT_WORDS_H

#include "src/eap/eap.h"
#include "src/mka/status.h"

/** MKA's state, or that of @p eap, which may be NULL, while it keeps MKA waiting. A constant. */
const char *agreement_state_name(const struct eap *eap, enum mka_state state);

/** Why there is no agreement, and the fix. @return false, with no text, if there is one. */
bool agreement_reason(const struct eap *eap, const struct mka_status *status, struct fault *reason);

/** Why status->obstacle_sci cannot use our SAK, and the fix. */
void agreement_explain_obstacle(const struct mka_status *status, struct fault *reason);

/** Why no handshake has succeeded, and the fix. */
const char *authentication_reason(const struct eap_status *status);

static inline struct hex_text ckn_text(const struct mka_ckn *ckn)
{
	return hex_text(ckn->bytes, ckn->length);
}

#endif
