/* Key agreement in words, for the operator. */
#ifndef MACSECD_LINK_AGREEMENT_LOG_H
#define MACSECD_LINK_AGREEMENT_LOG_H

#include "src/common/fault.h"
#include "src/common/text.h"
#include "src/mka/status.h"

/** What the log has said so far. Zero it to begin. */
struct agreement_logged {
	struct mka_status status;
	uint64_t serial;
	uint64_t state_since_ms;
	bool state_explained;
};

const char *agreement_state_name(enum mka_state state);

/** Why there is no agreement, and the fix. @return false, with no text, if there is one. */
bool agreement_reason(const struct mka *mka, struct fault *reason);

/** Logs each change of state, CAK, peers, key server and SAK. */
void agreement_log_changes(const struct mka *mka, const char *link,
			   struct agreement_logged *logged);

static inline struct hex_text ckn_text(const struct mka_ckn *ckn)
{
	return hex_text(ckn->bytes, ckn->length);
}

#endif
