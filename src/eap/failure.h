/* Why a handshake failed, or why what it had proved no longer holds. */
#ifndef MACSECD_EAP_FAILURE_H
#define MACSECD_EAP_FAILURE_H

#include "src/common/fault.h"

enum eap_cause {
	EAP_NO_FAILURE,

	/* The peer's certificate. */
	EAP_WRONG_CA,
	EAP_WRONG_NAME,
	EAP_PEER_EXPIRED,
	EAP_PEER_NOT_YET_VALID,
	EAP_PEER_REVOKED,
	EAP_PEER_HAS_NO_CERTIFICATE,
	EAP_WRONG_USAGE,
	EAP_BAD_CERTIFICATE,

	/* Our own files. */
	EAP_OWN_EXPIRED,
	EAP_OWN_NOT_YET_VALID,
	EAP_CRL_UNUSABLE,

	/* The exchange. */
	EAP_REFUSED,
	EAP_VERSION_MISMATCH,
	EAP_KEY_EXCHANGE_MISMATCH,
	EAP_OTHER_METHOD,
	EAP_OWN_ADDRESS,
	EAP_STALLED,
	EAP_TLS_ERROR,
	EAP_CAK_UNUSED,
	EAP_CAUSE_COUNT,
};

struct eap_failure {
	enum eap_cause cause;
	struct fault words;
};

#define EAP_PEER_KEEPS_OLD_CAK                                                                     \
	"the handshake succeeded, but the peer does not move to its CAK, as hostap 2.10 cannot: "  \
	"restart the peer, or set reauthenticate_after = 0"

/** As fault_set(), and so false. */
#define eap_fail(failure, its_cause, ...)                                                          \
	((failure)->cause = (its_cause), fault_set(&(failure)->words, __VA_ARGS__))

#endif
