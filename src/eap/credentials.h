/*
 * A gateway's certificate and private key, and whom it trusts. Links share one set, which never
 * changes. The key exists only inside OpenSSL, whose memory the daemon locks and wipes.
 */
#ifndef MACSECD_EAP_CREDENTIALS_H
#define MACSECD_EAP_CREDENTIALS_H

#include <stdatomic.h>

#include <openssl/x509.h>

#include "src/common/fault.h"
#include "src/common/fingerprint.h"

enum {
	/** OpenSSL's level for 112 bits: no RSA key under 2048 bits, and no SHA-1. */
	CREDENTIALS_SECURITY_LEVEL = 2
};

enum credential_file {
	CREDENTIAL_CERTIFICATE,
	CREDENTIAL_PRIVATE_KEY,
	CREDENTIAL_CA,
	CREDENTIAL_CRL,
	CREDENTIAL_FILES,
};

struct pem_text {
	const char *text; /**< NULL for a CRL that is not given. */
	size_t bytes;
};

/** In Unix time. It is valid from the start, until before the end. */
struct validity {
	int64_t start;
	int64_t end;
};

/** UTF-8, with control characters escaped. */
struct certificate_name {
	char text[256];
};

struct credentials {
	atomic_uint references;
	X509 *certificate;
	STACK_OF(X509) * intermediates;
	EVP_PKEY *key;
	X509_STORE *trust; /**< Has the CAs and CRLs. */
	bool has_crl;
	bool fits_authenticator; /**< By the certificate's usages, like the next. */
	bool fits_supplicant;
	struct certificate_name name;

	/* By file, except for the key. */
	struct validity validity[CREDENTIAL_FILES]; /**< Of all its parts; for CAs, of any. */
	struct fingerprint fingerprints[CREDENTIAL_FILES];
};

/**
 * Reads the files, whatever their dates. @return NULL, with the file to @p blame and words to
 * follow its name.
 */
struct credentials *credentials_create(const struct pem_text files[CREDENTIAL_FILES],
				       enum credential_file *blame, struct fault *fault);

struct credentials *credentials_hold(struct credentials *credentials);

/** @p credentials may be NULL. */
void credentials_release(struct credentials *credentials);

bool credentials_share_file(const struct credentials *one, const struct credentials *other,
			    enum credential_file file);

/** Whether our certificate bears @p name, as a peer would check it. */
bool credentials_bear_name(const struct credentials *credentials, const char *name);

/** Its first DNS name, or else its common name. */
struct certificate_name certificate_name_of(const X509 *certificate);

struct validity certificate_validity(const X509 *certificate);

#endif
