#include "src/eap/credentials.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

static const struct validity always = {INT64_MIN, INT64_MAX};

/* What is being read, and so what a fault is about. */
struct reading {
	const struct pem_text *files;
	enum credential_file *file;
	struct fault *fault;
	struct credentials *credentials;
};

static const char *openssl_reason(void)
{
	return ERR_reason_error_string(ERR_peek_last_error()) ?: "no reason given";
}

static int64_t unix_time_of(const ASN1_TIME *time, int64_t otherwise)
{
	struct tm parts;

	return time && ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) : otherwise;
}

struct validity certificate_validity(const X509 *certificate)
{
	return (struct validity){unix_time_of(X509_get0_notBefore(certificate), 0),
				 unix_time_of(X509_get0_notAfter(certificate), 0)};
}

/* From when it was issued until the next is due. */
static struct validity crl_validity(const X509_CRL *crl)
{
	return (struct validity){unix_time_of(X509_CRL_get0_lastUpdate(crl), 0),
				 unix_time_of(X509_CRL_get0_nextUpdate(crl), INT64_MAX)};
}

struct certificate_name certificate_name_of(const X509 *certificate)
{
	GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
	const X509_NAME *subject = X509_get_subject_name(certificate);
	const ASN1_STRING *found = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(
		subject, X509_NAME_get_index_by_NID(subject, NID_commonName, -1)));
	struct certificate_name name = {""};
	BIO *text = BIO_new(BIO_s_mem());

	for (int i = sk_GENERAL_NAME_num(names); i-- > 0;)
		if (sk_GENERAL_NAME_value(names, i)->type == GEN_DNS)
			found = sk_GENERAL_NAME_value(names, i)->d.dNSName;
	if (text && found &&
	    ASN1_STRING_print_ex(text, found, ASN1_STRFLGS_ESC_CTRL | ASN1_STRFLGS_UTF8_CONVERT) >
		    0)
		BIO_read(text, name.text, sizeof(name.text) - 1);
	BIO_free(text);
	GENERAL_NAMES_free(names);
	return name;
}

static BIO *open_file(const struct reading *reading, enum credential_file file)
{
	*reading->file = file;
	ERR_clear_error();
	return BIO_new_mem_buf(reading->files[file].text, (int)reading->files[file].bytes);
}

/* A daemon has no terminal to ask on. */
static int refuse_passphrase(char *buffer, int size, int writing, void *asked)
{
	(void)writing;
	memset(buffer, 0, size);
	*(bool *)asked = true;
	return -1;
}

static EVP_PKEY *read_key(const struct reading *reading)
{
	BIO *text = open_file(reading, CREDENTIAL_PRIVATE_KEY);
	bool encrypted = false;
	EVP_PKEY *key =
		text ? PEM_read_bio_PrivateKey(text, NULL, refuse_passphrase, &encrypted) : NULL;

	BIO_free(text);
	if (!key && encrypted)
		fault_set(reading->fault, "has a passphrase; write a copy without one, with "
					  "`openssl pkey -in FILE -out COPY`");
	else if (!key)
		fault_set(reading->fault,
			  "holds no whole private key in PEM form; name the key's file, or convert "
			  "it with `openssl pkey`, or with `openssl pkcs12 -nodes`");
	return key;
}

static bool holds_wanted(const X509_INFO *item, enum credential_file file)
{
	return file == CREDENTIAL_CRL ? item->crl != NULL : item->x509 != NULL;
}

/* The certificates, or the CRLs, of a file that may hold other things too. NULL if it has none. */
static STACK_OF(X509_INFO) * read_items(const struct reading *reading, enum credential_file file)
{
	BIO *text = open_file(reading, file);
	bool encrypted;
	STACK_OF(X509_INFO) *items =
		text ? PEM_X509_INFO_read_bio(text, NULL, refuse_passphrase, &encrypted) : NULL;

	BIO_free(text);
	if (!items) {
		fault_set(
			reading->fault,
			"is damaged (%s); copy it again, with each BEGIN and END on a line of its "
			"own",
			openssl_reason());
		return NULL;
	}
	for (int i = sk_X509_INFO_num(items); i-- > 0;)
		if (!holds_wanted(sk_X509_INFO_value(items, i), file))
			X509_INFO_free(sk_X509_INFO_delete(items, i));
	if (sk_X509_INFO_num(items) > 0)
		return items;
	fault_set(reading->fault,
		  "holds no %s in PEM form, whose first line starts with -----BEGIN; if it is DER, "
		  "convert it with `openssl %s -inform DER -in FILE`",
		  file == CREDENTIAL_CRL ? "CRL" : "certificate",
		  file == CREDENTIAL_CRL ? "crl" : "x509");
	sk_X509_INFO_free(items);
	return NULL;
}

/* The fingerprint depends neither on the order of the items, nor on how the text was saved. */
static void summarise(const struct reading *reading, const STACK_OF(X509_INFO) * items)
{
	const enum credential_file file = *reading->file;
	struct validity *all = &reading->credentials->validity[file];
	struct fingerprint *fingerprint = &reading->credentials->fingerprints[file];

	for (int i = 0; i < sk_X509_INFO_num(items); i++) {
		const X509_INFO *item = sk_X509_INFO_value(items, i);
		uint8_t digest[EVP_MAX_MD_SIZE] = {0};
		struct validity one;

		if (file == CREDENTIAL_CRL) {
			one = crl_validity(item->crl);
			X509_CRL_digest(item->crl, EVP_sha256(), digest, NULL);
		} else {
			one = certificate_validity(item->x509);
			X509_digest(item->x509, EVP_sha256(), digest, NULL);
		}
		if (file == CREDENTIAL_CA && i > 0)
			*all = (struct validity){MIN(all->start, one.start),
						 MAX(all->end, one.end)};
		else
			*all = (struct validity){MAX(all->start, one.start),
						 MIN(all->end, one.end)};
		for (size_t j = 0; j < sizeof(fingerprint->bytes); j++)
			fingerprint->bytes[j] += digest[j];
	}
}

/* Ours is the one that the key belongs to, wherever it stands. The others are its issuers. */
static bool sort_chain(const struct reading *reading, STACK_OF(X509_INFO) * items)
{
	struct credentials *credentials = reading->credentials;

	for (int i = 0; i < sk_X509_INFO_num(items); i++) {
		X509_INFO *item = sk_X509_INFO_value(items, i);

		if (!credentials->certificate &&
		    X509_check_private_key(item->x509, credentials->key))
			credentials->certificate = item->x509;
		else if (!sk_X509_push(credentials->intermediates, item->x509))
			return false;
		item->x509 = NULL;
	}
	if (credentials->certificate)
		return true;
	*reading->file = CREDENTIAL_PRIVATE_KEY;
	return fault_set(reading->fault,
			 "does not match the certificate for \"%s\"; name the key that the "
			 "certificate was made for",
			 certificate_name_of(sk_X509_value(credentials->intermediates, 0)).text);
}

/* TLS would refuse a weak key only when a peer calls. */
static bool try_in_tls(const struct reading *reading)
{
	const struct credentials *credentials = reading->credentials;
	SSL_CTX *trial = SSL_CTX_new(TLS_method());

	if (!trial)
		return false;
	SSL_CTX_set_security_level(trial, CREDENTIALS_SECURITY_LEVEL);

	const bool fit = SSL_CTX_use_cert_and_key(trial, credentials->certificate, credentials->key,
						  credentials->intermediates, true);

	SSL_CTX_free(trial);
	return fit || fault_set(reading->fault,
				"is not fit for TLS (%s); use an EC key or RSA of 2048 bits or "
				"more, signed with SHA-256 or better",
				openssl_reason());
}

static bool read_own(const struct reading *reading)
{
	struct credentials *credentials = reading->credentials;
	STACK_OF(X509_INFO) *items = NULL;

	credentials->key = read_key(reading);
	if (!credentials->key || !(items = read_items(reading, CREDENTIAL_CERTIFICATE)))
		return false;
	summarise(reading, items);

	const bool sorted = sort_chain(reading, items);
	X509 *own = credentials->certificate;

	sk_X509_INFO_pop_free(items, X509_INFO_free);
	if (!sorted)
		return false;
	credentials->name = certificate_name_of(own);
	credentials->fits_authenticator = X509_check_purpose(own, X509_PURPOSE_SSL_SERVER, 0) == 1;
	credentials->fits_supplicant = X509_check_purpose(own, X509_PURPOSE_SSL_CLIENT, 0) == 1;
	return try_in_tls(reading);
}

static bool read_trust(const struct reading *reading, enum credential_file file)
{
	STACK_OF(X509_INFO) *items = read_items(reading, file);
	X509_STORE *trust = reading->credentials->trust;
	bool added = true;

	if (!items)
		return false;
	summarise(reading, items);
	for (int i = 0; added && i < sk_X509_INFO_num(items); i++) {
		const X509_INFO *item = sk_X509_INFO_value(items, i);

		added = file == CREDENTIAL_CRL ? X509_STORE_add_crl(trust, item->crl)
					       : X509_STORE_add_cert(trust, item->x509);
	}
	sk_X509_INFO_pop_free(items, X509_INFO_free);
	return added || fault_set(reading->fault, "cannot be loaded (%s)", openssl_reason());
}

static void destroy(struct credentials *credentials)
{
	X509_free(credentials->certificate);
	sk_X509_pop_free(credentials->intermediates, X509_free);
	EVP_PKEY_free(credentials->key);
	X509_STORE_free(credentials->trust);
	free(credentials);
}

struct credentials *credentials_create(const struct pem_text files[CREDENTIAL_FILES],
				       enum credential_file *blame, struct fault *fault)
{
	struct credentials *credentials = malloc(sizeof(*credentials));
	const struct reading reading = {files, blame, fault, credentials};

	*blame = CREDENTIAL_CERTIFICATE;
	fault_set(fault, "cannot be loaded: there is not enough memory");
	if (!credentials)
		return NULL;
	*credentials = (struct credentials){
		.references = 1,
		.intermediates = sk_X509_new_null(),
		.trust = X509_STORE_new(),
		.has_crl = files[CREDENTIAL_CRL].text != NULL,
		.validity = {always, always, always, always},
	};

	const bool whole = credentials->intermediates && credentials->trust && read_own(&reading) &&
			   read_trust(&reading, CREDENTIAL_CA) &&
			   (!credentials->has_crl || read_trust(&reading, CREDENTIAL_CRL));

	ERR_clear_error();
	if (whole)
		return credentials;
	destroy(credentials);
	return NULL;
}

struct credentials *credentials_hold(struct credentials *credentials)
{
	credentials->references++;
	return credentials;
}

void credentials_release(struct credentials *credentials)
{
	if (credentials && --credentials->references == 0)
		destroy(credentials);
}

bool credentials_share_file(const struct credentials *one, const struct credentials *other,
			    enum credential_file file)
{
	return memcmp(&one->fingerprints[file], &other->fingerprints[file],
		      sizeof(struct fingerprint)) == 0;
}

bool credentials_bear_name(const struct credentials *credentials, const char *name)
{
	return X509_check_host(credentials->certificate, name, 0, X509_CHECK_FLAG_NO_WILDCARDS,
			       NULL) == 1;
}
