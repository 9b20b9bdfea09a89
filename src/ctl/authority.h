/* A small certificate authority, for a first pair of sites. */
#ifndef MACSECD_CTL_AUTHORITY_H
#define MACSECD_CTL_AUTHORITY_H

#include <stdbool.h>

#include <openssl/x509.h>

/** A P-256 key and its certificate. */
struct identity {
	EVP_PKEY *key;
	X509 *certificate;
};

/**
 * Makes a gateway called @p name, or if @p issuer is NULL a CA. Call identity_clear() even if it
 * fails. @return false after a complaint.
 */
bool identity_create(struct identity *identity, const char *name, const struct identity *issuer);

void identity_clear(struct identity *identity);

/** As write_new_file(), in PEM form. */
bool identity_write_certificate(const struct identity *identity, const char *path);
bool identity_write_key(const struct identity *identity, const char *path);

#endif
