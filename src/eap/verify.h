/* Judging a peer's certificate: its chain, dates, name, usage and revocation. */
#ifndef MACSECD_EAP_VERIFY_H
#define MACSECD_EAP_VERIFY_H

#include <openssl/x509.h>

#include "src/eap/failure.h"
#include "src/eap/policy.h"

/** As a time, for a chain whose dates have been checked, and whose end is being watched. */
#define VERIFY_WITHOUT_DATES INT64_MIN

struct verdict {
	int error; /**< X509_V_OK, or OpenSSL's reason. */
	/** If it is good: from the peer up to the CA. The caller frees it. */
	STACK_OF(X509) * chain;
};

/** @p offered starts with the peer's own. @p failure is set unless the verdict is X509_V_OK. */
struct verdict verify_peer(const struct eap_policy *policy, STACK_OF(X509) * offered,
			   bool peer_is_authenticator, int64_t unix_time,
			   struct eap_failure *failure);

/** Likewise for a peer whose files we have. @return Whether it is admitted. */
bool verify_credentials(const struct eap_policy *policy, const struct credentials *peer,
			bool peer_is_authenticator, int64_t unix_time, struct eap_failure *failure);

/** @return false, with a @p failure, if our own certificate is not valid at that time. */
bool verify_own_dates(struct validity validity, int64_t unix_time, struct eap_failure *failure);

/** Sets a @p failure for a peer whose certificate, or an issuer's, ended at @p end. */
void verify_explain_expiry(const char *name, int64_t end, int64_t unix_time,
			   struct eap_failure *failure);

#endif
