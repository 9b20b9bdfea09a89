#include "src/ctl/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "src/ctl/fail.h"
#include "src/ctl/key_file.h"

enum {
	CA_DAYS = 20 * 365,
	GATEWAY_DAYS = 5 * 365,
	BACKDATED_DAYS = 1, /* For a gateway whose clock is behind. */
	SERIAL_BITS = 127,
};

static bool complain(void)
{
	fail(EXIT_FAILURE, "cannot make a certificate: %s",
	     ERR_reason_error_string(ERR_peek_last_error()) ?: "out of memory");
	return false;
}

static bool fill_in(X509 *certificate, EVP_PKEY *key, const char *name, X509 *issuer)
{
	BIGNUM *serial = BN_new();
	const int days = issuer == certificate ? CA_DAYS : GATEWAY_DAYS;
	const bool filled =
		serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
		BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
		X509_set_version(certificate, X509_VERSION_3) &&
		X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
					   MBSTRING_UTF8, (const uint8_t *)name, -1, -1, 0) &&
		X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
		X509_time_adj_ex(X509_getm_notBefore(certificate), -BACKDATED_DAYS, 0, NULL) &&
		X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) &&
		X509_set_pubkey(certificate, key);

	BN_free(serial);
	return filled;
}

static bool extend(X509 *certificate, X509 *issuer, int nid, const char *value)
{
	X509V3_CTX context;

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);

	X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, nid, value);
	const bool added = extension && X509_add_ext(certificate, extension, -1);

	X509_EXTENSION_free(extension);
	return added;
}

static bool extend_as_ca(X509 *ca)
{
	return extend(ca, ca, NID_basic_constraints, "critical,CA:TRUE") &&
	       extend(ca, ca, NID_key_usage, "critical,keyCertSign,cRLSign") &&
	       extend(ca, ca, NID_subject_key_identifier, "hash");
}

/* Either gateway may come to be the TLS server, so each gets both usages. */
static bool extend_as_gateway(X509 *certificate, X509 *ca, const char *name)
{
	char dns_name[sizeof("DNS:") + ub_common_name];

	snprintf(dns_name, sizeof(dns_name), "DNS:%s", name);
	return extend(certificate, ca, NID_basic_constraints, "critical,CA:FALSE") &&
	       extend(certificate, ca, NID_key_usage, "critical,digitalSignature") &&
	       extend(certificate, ca, NID_ext_key_usage, "serverAuth,clientAuth") &&
	       extend(certificate, ca, NID_subject_alt_name, dns_name) &&
	       extend(certificate, ca, NID_subject_key_identifier, "hash") &&
	       extend(certificate, ca, NID_authority_key_identifier, "keyid");
}

bool identity_create(struct identity *identity, const char *name, const struct identity *issuer)
{
	const struct identity *signer = issuer ?: identity;

	*identity = (struct identity){EVP_EC_gen("P-256"), X509_new()};

	X509 *certificate = identity->certificate;

	return (identity->key && certificate &&
		fill_in(certificate, identity->key, name, signer->certificate) &&
		(issuer ? extend_as_gateway(certificate, issuer->certificate, name)
			: extend_as_ca(certificate)) &&
		X509_sign(certificate, signer->key, EVP_sha256())) ||
	       complain();
}

void identity_clear(struct identity *identity)
{
	EVP_PKEY_free(identity->key);
	X509_free(identity->certificate);
}

/* Frees @p pem, which wipes it. */
static bool write_pem(BIO *pem, bool encoded, const char *path, mode_t mode)
{
	char *text = NULL;
	const bool whole =
		encoded && BIO_write(pem, "", 1) == 1 && BIO_get_mem_data(pem, &text) > 0;
	const bool written = whole ? write_new_file(path, mode, text) : complain();

	BIO_free(pem);
	return written;
}

bool identity_write_certificate(const struct identity *identity, const char *path)
{
	BIO *pem = BIO_new(BIO_s_mem());

	return write_pem(pem, pem && PEM_write_bio_X509(pem, identity->certificate), path, 0644);
}

bool identity_write_key(const struct identity *identity, const char *path)
{
	BIO *pem = BIO_new(BIO_s_mem());

	return write_pem(
		pem, pem && PEM_write_bio_PrivateKey(pem, identity->key, NULL, NULL, 0, NULL, NULL),
		path, 0600);
}
