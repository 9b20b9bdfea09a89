#include "src/eap/verify.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "src/common/text.h"

bool verify_own_dates(struct validity validity, int64_t unix_time, struct eap_failure *failure)
{
	if (unix_time >= validity.end)
		return eap_fail(failure, EAP_OWN_EXPIRED,
				"our own certificate expired at %s, and our clock says %s: renew "
				"it, or set the clock",
				time_text(validity.end).text, time_text(unix_time).text);
	if (unix_time < validity.start)
		return eap_fail(failure, EAP_OWN_NOT_YET_VALID,
				"our own certificate is not yet valid: it starts at %s, and our "
				"clock says %s; set the clock, or wait",
				time_text(validity.start).text, time_text(unix_time).text);
	return true;
}

void verify_explain_expiry(const char *name, int64_t end, int64_t unix_time,
			   struct eap_failure *failure)
{
	eap_fail(failure, EAP_PEER_EXPIRED,
		 "the peer's certificate for \"%s\" expired at %s, and our clock says %s: renew "
		 "it, or set the clock",
		 name, time_text(end).text, time_text(unix_time).text);
}

static void explain(const X509_STORE_CTX *check, const struct eap_policy *policy, int64_t unix_time,
		    struct eap_failure *failure)
{
	const int error = X509_STORE_CTX_get_error(check);
	/* The fault may lie with an issuer. */
	const X509 *culprit =
		X509_STORE_CTX_get_current_cert(check) ?: X509_STORE_CTX_get0_cert(check);
	const struct certificate_name name = certificate_name_of(culprit);
	const struct validity validity = certificate_validity(culprit);

	switch (error) {
	case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
	case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
	case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
	case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
	case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
	case X509_V_ERR_CERT_SIGNATURE_FAILURE:
		eap_fail(failure, EAP_WRONG_CA,
			 "the peer's certificate for \"%s\" is not from our CA: add its issuer to "
			 "ca, or add any intermediates to the peer's certificate file",
			 name.text);
		break;
	case X509_V_ERR_HOSTNAME_MISMATCH:
		eap_fail(failure, EAP_WRONG_NAME,
			 "the peer's certificate has the name \"%s\", and peer_name is \"%s\": "
			 "correct that, or check where the link leads",
			 name.text, policy->peer_name.text);
		break;
	case X509_V_ERR_CERT_HAS_EXPIRED:
		verify_explain_expiry(name.text, validity.end, unix_time, failure);
		break;
	case X509_V_ERR_CERT_NOT_YET_VALID:
		eap_fail(failure, EAP_PEER_NOT_YET_VALID,
			 "the peer's certificate for \"%s\" is not yet valid: it starts at %s, and "
			 "our clock says %s; set the clock, or wait",
			 name.text, time_text(validity.start).text, time_text(unix_time).text);
		break;
	case X509_V_ERR_CERT_REVOKED:
		eap_fail(failure, EAP_PEER_REVOKED,
			 "the peer's certificate for \"%s\" is revoked by our crl: give the peer a "
			 "new one, if it is to be trusted again",
			 name.text);
		break;
	case X509_V_ERR_INVALID_PURPOSE:
		eap_fail(failure, EAP_WRONG_USAGE,
			 "the peer's certificate for \"%s\" is not meant for its role: issue one "
			 "with the usages serverAuth and clientAuth",
			 name.text);
		break;
	case X509_V_ERR_UNABLE_TO_GET_CRL:
		eap_fail(failure, EAP_CRL_UNUSABLE,
			 "our crl has no list from the issuer of \"%s\": add that list to the file",
			 name.text);
		break;
	case X509_V_ERR_CRL_HAS_EXPIRED:
	case X509_V_ERR_CRL_NOT_YET_VALID:
	case X509_V_ERR_CRL_SIGNATURE_FAILURE:
		eap_fail(failure, EAP_CRL_UNUSABLE,
			 "our crl cannot be used (%s), and our clock says %s: install a current "
			 "one and reload, or set the clock",
			 X509_verify_cert_error_string(error), time_text(unix_time).text);
		break;
	default:
		eap_fail(failure, EAP_BAD_CERTIFICATE,
			 "the peer's certificate for \"%s\" is refused (%s): issue another",
			 name.text, X509_verify_cert_error_string(error));
	}
}

/* The peer's own issuer must have a list in the file. Those above it are checked if they have. */
static int excuse_missing_lists(int good, X509_STORE_CTX *check)
{
	return good || (X509_STORE_CTX_get_error(check) == X509_V_ERR_UNABLE_TO_GET_CRL &&
			X509_STORE_CTX_get_error_depth(check) > 0);
}

static bool set_rules(X509_STORE_CTX *check, const struct eap_policy *policy,
		      bool peer_is_authenticator, int64_t unix_time)
{
	X509_VERIFY_PARAM *rules = X509_STORE_CTX_get0_param(check);
	/* `ca` may name an intermediate, and then trusts only what that has issued. */
	unsigned long flags = X509_V_FLAG_PARTIAL_CHAIN;

	if (policy->credentials->has_crl)
		flags |= X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL;
	if (unix_time == VERIFY_WITHOUT_DATES)
		flags |= X509_V_FLAG_NO_CHECK_TIME;
	else
		X509_VERIFY_PARAM_set_time(rules, unix_time);
	X509_STORE_CTX_set_verify_cb(check, excuse_missing_lists);
	X509_VERIFY_PARAM_set_auth_level(rules, CREDENTIALS_SECURITY_LEVEL);
	/* A wildcard would let one box pass for any other. */
	X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_WILDCARDS);
	return X509_STORE_CTX_set_default(check,
					  peer_is_authenticator ? "ssl_server" : "ssl_client") &&
	       X509_VERIFY_PARAM_set_flags(rules, flags) &&
	       X509_VERIFY_PARAM_set1_host(rules, policy->peer_name.text, 0);
}

struct verdict verify_peer(const struct eap_policy *policy, STACK_OF(X509) * offered,
			   bool peer_is_authenticator, int64_t unix_time,
			   struct eap_failure *failure)
{
	X509_STORE_CTX *check = X509_STORE_CTX_new();
	struct verdict verdict = {X509_V_ERR_OUT_OF_MEM, NULL};
	const bool ready = check &&
			   X509_STORE_CTX_init(check, policy->credentials->trust,
					       sk_X509_value(offered, 0), offered) &&
			   set_rules(check, policy, peer_is_authenticator, unix_time);

	if (ready && X509_verify_cert(check) != 1) {
		verdict.error = X509_STORE_CTX_get_error(check) ?: X509_V_ERR_UNSPECIFIED;
		explain(check, policy, unix_time, failure);
	} else if (ready && (verdict.chain = X509_STORE_CTX_get1_chain(check))) {
		verdict.error = X509_V_OK;
	} else {
		eap_fail(failure, EAP_TLS_ERROR,
			 "there is not enough memory to check a certificate");
	}
	X509_STORE_CTX_free(check);
	ERR_clear_error();
	return verdict;
}

bool verify_credentials(const struct eap_policy *policy, const struct credentials *peer,
			bool peer_is_authenticator, int64_t unix_time, struct eap_failure *failure)
{
	STACK_OF(X509) *offered = sk_X509_dup(peer->intermediates);

	if (offered)
		sk_X509_unshift(offered, peer->certificate);

	const struct verdict verdict =
		verify_peer(policy, offered, peer_is_authenticator, unix_time, failure);

	sk_X509_free(offered);
	sk_X509_pop_free(verdict.chain, X509_free);
	return verdict.error == X509_V_OK;
}
