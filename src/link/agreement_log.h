/* What key agreement writes to the log: each change, once. */
#ifndef MACSECD_LINK_AGREEMENT_LOG_H
#define MACSECD_LINK_AGREEMENT_LOG_H

#include "src/eap/failure.h"
#include "src/link/key_source.h"
#include "src/mka/status.h"

/** What the log has said so far. Zero it to begin. */
struct agreement_logged {
	struct mka_status status;
	uint64_t serial;
	const char *state;
	uint64_t state_since_ms;
	bool state_explained;
	uint64_t handshakes;
	enum eap_cause cause;
};

/** Logs each handshake, and each change of state, CAK, peers, key server and SAK. */
void agreement_log_changes(const struct key_source *keys, const char *link,
			   struct agreement_logged *logged);

#endif
