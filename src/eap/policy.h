/* [link.mka.tls]: who we are, and whom and what we accept. */
#ifndef MACSECD_EAP_POLICY_H
#define MACSECD_EAP_POLICY_H

#include "src/eap/credentials.h"

enum eap_role {
	EAP_ROLE_AUTO,
	EAP_ROLE_AUTHENTICATOR, /**< The TLS server, and then the key server. */
	EAP_ROLE_SUPPLICANT,
};

struct eap_policy {
	struct credentials *credentials;
	struct certificate_name peer_name;
	enum eap_role role;
	uint32_t reauthenticate_after; /**< Seconds, or 0 for never. */
	uint32_t cak_bytes;
	bool allow_tls_1_2;
	bool require_post_quantum;
};

/** Whether the OpenSSL that we run on has X25519MLKEM768. */
bool eap_has_post_quantum(void);

#endif
