#include "src/eap/tls.h"

#include <stdlib.h>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "src/common/bytes.h"
#include "src/eap/eapol.h"
#include "src/eap/verify.h"

#define HYBRID_GROUP "X25519MLKEM768"
/* For a peer without X25519. TLS 1.2 also needs the curve of an ECDSA certificate in the list. */
#define NIST_GROUPS "P-256:P-384:P-521"

enum {
	GROUP_X25519 = 29 /* RFC 8446 4.2.7 */
};

struct tls {
	SSL *ssl;
	const struct eap_policy *policy;
	STACK_OF(X509) * chain; /* Once it has verified. */

	/* During a step. */
	int64_t unix_time;
	struct eap_failure *failure;
};

bool eap_has_post_quantum(void)
{
	return OPENSSL_version_major() > 3 || OPENSSL_version_minor() >= 5;
}

/* A star sends a key share for that group at once, and a slash ranks what is before it higher. */
static const char *groups_of(const struct eap_policy *policy)
{
	if (policy->require_post_quantum)
		return HYBRID_GROUP;
	return eap_has_post_quantum() ? "*" HYBRID_GROUP "/*X25519/" NIST_GROUPS
				      : "X25519:" NIST_GROUPS;
}

/* Before 3.5 there are no ranks: a server of TLS 1.3 takes whichever share the client sends. */
static int insist_on_x25519(SSL *ssl, int *alert, void *unused)
{
	const uint8_t *list;
	size_t bytes;

	(void)unused;
	if (eap_has_post_quantum() ||
	    !SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_supported_versions, &list, &bytes) ||
	    !SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_supported_groups, &list, &bytes))
		return SSL_CLIENT_HELLO_SUCCESS;
	*alert = SSL_AD_INTERNAL_ERROR;
	for (size_t at = 2; at + 2 <= bytes; at += 2)
		if (load_be16(list + at) == GROUP_X25519)
			return (int)SSL_set1_groups_list(ssl, "X25519");
	return SSL_CLIENT_HELLO_SUCCESS;
}

static int check_chain(X509_STORE_CTX *check, void *unused)
{
	const SSL *ssl = X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx());
	struct tls *tls = SSL_get_app_data(ssl);
	const struct verdict verdict =
		verify_peer(tls->policy, X509_STORE_CTX_get0_untrusted(check), !SSL_is_server(ssl),
			    tls->unix_time, tls->failure);

	(void)unused;
	sk_X509_pop_free(tls->chain, X509_free);
	tls->chain = verdict.chain;
	X509_STORE_CTX_set_error(check, verdict.error); /* It chooses the alert for the peer. */
	return verdict.error == X509_V_OK;
}

/* All links share it. Each handshake brings its own certificate and policy. */
static SSL_CTX *shared_context;

/* No resumption and no RSA key transport: each handshake has a secret that dies with it. */
static void create_context(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());

	if (!context || !SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") ||
	    !SSL_CTX_set_num_tickets(context, 0) ||
	    !SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION)) {
		SSL_CTX_free(context);
		return;
	}
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION |
					     SSL_OP_CIPHER_SERVER_PREFERENCE);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
	SSL_CTX_set_security_level(context, CREDENTIALS_SECURITY_LEVEL);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	SSL_CTX_set_cert_verify_callback(context, check_chain, NULL);
	SSL_CTX_set_client_hello_cb(context, insist_on_x25519, NULL);
	shared_context = context;
}

static bool set_up(struct tls *tls, bool authenticator)
{
	const struct eap_policy *policy = tls->policy;
	const struct credentials *own = policy->credentials;
	SSL *ssl = tls->ssl;

	SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	if (authenticator)
		SSL_set_accept_state(ssl);
	else
		SSL_set_connect_state(ssl);
	return SSL_get_rbio(ssl) && SSL_get_wbio(ssl) && SSL_set_app_data(ssl, tls) &&
	       SSL_use_cert_and_key(ssl, own->certificate, own->key, own->intermediates, true) &&
	       SSL_set_min_proto_version(ssl,
					 policy->allow_tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION) &&
	       SSL_set1_groups_list(ssl, groups_of(policy));
}

struct tls *tls_begin(const struct eap_policy *policy, bool authenticator)
{
	static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
	struct tls *tls = malloc(sizeof(*tls));

	if (!tls)
		return NULL;
	CRYPTO_THREAD_run_once(&once, create_context);
	*tls = (struct tls){.ssl = SSL_new(shared_context), .policy = policy};
	if (tls->ssl && set_up(tls, authenticator))
		return tls;
	ERR_clear_error();
	tls_end(tls);
	return NULL;
}

void tls_end(struct tls *tls)
{
	if (!tls)
		return;
	SSL_free(tls->ssl);
	sk_X509_pop_free(tls->chain, X509_free);
	free(tls);
}

bool tls_put(struct tls *tls, const uint8_t *bytes, size_t count)
{
	return BIO_write(SSL_get_rbio(tls->ssl), bytes, (int)count) == (int)count;
}

bool tls_is_nearly_done(const struct tls *tls)
{
	return SSL_get_state(tls->ssl) == TLS_ST_CW_FINISHED || SSL_is_init_finished(tls->ssl);
}

size_t tls_output_bytes(const struct tls *tls)
{
	return BIO_ctrl_pending(SSL_get_wbio(tls->ssl));
}

void tls_take(struct tls *tls, uint8_t *bytes, size_t count)
{
	BIO_read(SSL_get_wbio(tls->ssl), bytes, (int)count);
}

static const char *refusal_of(int alert)
{
	switch (alert) {
	case SSL_AD_UNKNOWN_CA:
	case SSL_AD_DECRYPT_ERROR:
		return "it does not trust our CA, or lacks that CA's CRL; check ca and crl there, "
		       "and the intermediates in our certificate file";
	case SSL_AD_CERTIFICATE_EXPIRED:
		return "it finds our certificate or its own CRL expired; check both, and its clock";
	case SSL_AD_CERTIFICATE_REVOKED:
		return "its CRL revokes it; issue a new one";
	case SSL_AD_UNSUPPORTED_CERTIFICATE:
		return "it is not meant for our role; issue one with the usages serverAuth and "
		       "clientAuth";
	case SSL_AD_BAD_CERTIFICATE:
	case SSL_AD_CERTIFICATE_UNKNOWN:
		return "it expects another name, or its clock is behind; check both there";
	default:
		return NULL;
	}
}

static void explain(const struct tls *tls, struct eap_failure *failure)
{
	const unsigned long error = ERR_peek_last_error();
	const int reason = ERR_GET_LIB(error) == ERR_LIB_SSL ? ERR_GET_REASON(error) : 0;
	const char *refusal = refusal_of(reason - SSL_AD_REASON_OFFSET);

	switch (reason) {
	case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
		eap_fail(failure, EAP_PEER_HAS_NO_CERTIFICATE,
			 "the peer sent no certificate: give it one from our CA");
		break;
	case SSL_R_UNSUPPORTED_PROTOCOL:
	case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
		eap_fail(failure, EAP_VERSION_MISMATCH,
			 "the peer has no TLS version in common with us: turn TLS 1.3 on there%s",
			 tls->policy->allow_tls_1_2 ? "" : ", or set min_version = \"1.2\"");
		break;
	case SSL_R_NO_SHARED_CIPHER:
	case SSL_R_NO_SHARED_GROUPS:
	case SSL_R_NO_SUITABLE_KEY_SHARE:
	case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
		eap_fail(failure, EAP_KEY_EXCHANGE_MISMATCH,
			 "the peer has no key exchange in common with us: %s",
			 tls->policy->require_post_quantum
				 ? "require_post_quantum needs " HYBRID_GROUP " there too"
				 : "it must allow ECDHE, and can demand a post-quantum one only if "
				   "both ends have OpenSSL 3.5");
		break;
	default:
		if (refusal)
			eap_fail(failure, EAP_REFUSED, "the peer refuses our certificate: %s",
				 refusal);
		else
			eap_fail(failure, EAP_TLS_ERROR,
				 "TLS failed (%s): if this lasts, see the peer's log, and look for "
				 "a third box that sends EAP",
				 ERR_reason_error_string(error) ?: "the peer ended it");
	}
}

/*
 * RFC 9190 2.5: under TLS 1.3 the client finishes before the server has judged it, so the server
 * reports success with one byte of data. @return As SSL_do_handshake().
 */
static int finish(SSL *ssl)
{
	uint8_t indication = 0;

	if (SSL_version(ssl) != TLS1_3_VERSION)
		return 1;
	if (SSL_is_server(ssl))
		return SSL_write(ssl, &indication, 1);

	const int result = SSL_read(ssl, &indication, 1);

	return indication == 0 ? result : 0;
}

enum tls_outcome tls_step(struct tls *tls, int64_t unix_time, struct eap_failure *failure)
{
	enum tls_outcome outcome = TLS_FAILED;

	ERR_clear_error();
	failure->cause = EAP_NO_FAILURE;
	tls->unix_time = unix_time;
	tls->failure = failure;

	int result = SSL_do_handshake(tls->ssl);

	if (result == 1)
		result = finish(tls->ssl);
	if (result == 1 && tls->chain)
		outcome = TLS_SUCCEEDED;
	else if (result < 0 && SSL_get_error(tls->ssl, result) == SSL_ERROR_WANT_READ)
		outcome = TLS_GOES_ON;
	else if (failure->cause == EAP_NO_FAILURE)
		explain(tls, failure);
	ERR_clear_error();
	return outcome;
}

/* The MSK is the first half of 128 bytes. Under TLS 1.3, asking for fewer would give others. */
static bool export_keys(SSL *ssl, struct eap_keys *keys)
{
	static const char label_1_2[] = "client EAP encryption";
	static const char label_1_3[] = "EXPORTER_EAP_TLS_Key_Material";
	static const char id_label[] = "EXPORTER_EAP_TLS_Method-Id";
	static const uint8_t type = EAP_TYPE_TLS;
	uint8_t material[2 * sizeof(keys->msk)], *id = keys->session_id + 1;
	bool exported;

	keys->session_id[0] = type;
	if (SSL_version(ssl) == TLS1_3_VERSION) {
		exported =
			SSL_export_keying_material(ssl, material, sizeof(material), label_1_3,
						   strlen(label_1_3), &type, 1, true) == 1 &&
			SSL_export_keying_material(ssl, id, sizeof(keys->session_id) - 1, id_label,
						   strlen(id_label), &type, 1, true) == 1;
	} else {
		exported = SSL_export_keying_material(ssl, material, sizeof(material), label_1_2,
						      strlen(label_1_2), NULL, 0, false) == 1;
		SSL_get_client_random(ssl, id, SSL3_RANDOM_SIZE);
		SSL_get_server_random(ssl, id + SSL3_RANDOM_SIZE, SSL3_RANDOM_SIZE);
	}
	memcpy(keys->msk, material, sizeof(keys->msk));
	OPENSSL_cleanse(material, sizeof(material));
	return exported;
}

bool tls_conclude(struct tls *tls, struct eap_keys *keys, struct tls_proof *proof)
{
	const int group = (int)SSL_get_negotiated_group(tls->ssl);
	const char *name =
		group & TLSEXT_nid_unknown ? SSL_group_to_name(tls->ssl, group) : OBJ_nid2sn(group);

	if (!name || !export_keys(tls->ssl, keys)) {
		ERR_clear_error();
		return false;
	}
	*proof = (struct tls_proof){
		.chain = tls->chain,
		.is_tls_1_3 = SSL_version(tls->ssl) == TLS1_3_VERSION,
		.is_post_quantum = strcmp(name, HYBRID_GROUP) == 0,
	};
	snprintf(proof->group.text, sizeof(proof->group.text), "%s", name);
	tls->chain = NULL;
	return true;
}
