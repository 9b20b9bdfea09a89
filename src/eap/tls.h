/* One TLS handshake as EAP runs it: bytes in, bytes out, and keys at the end. */
#ifndef MACSECD_EAP_TLS_H
#define MACSECD_EAP_TLS_H

#include <openssl/x509.h>

#include "src/common/text.h"
#include "src/eap/failure.h"
#include "src/eap/keys.h"
#include "src/eap/policy.h"

enum tls_outcome {
	TLS_GOES_ON,
	TLS_SUCCEEDED,
	TLS_FAILED,
};

/** What a handshake has shown, apart from its keys. */
struct tls_proof {
	STACK_OF(X509) * chain; /**< The peer's, up to the CA. Whoever takes the proof frees it. */
	bool is_tls_1_3;
	bool is_post_quantum;
	struct short_text group;
};

struct tls;

/** @p policy must stay as it is until tls_end(). NULL if memory is short. */
struct tls *tls_begin(const struct eap_policy *policy, bool authenticator);

/** Wipes and frees @p tls, which may be NULL. */
void tls_end(struct tls *tls);

bool tls_put(struct tls *tls, const uint8_t *bytes, size_t count);

/** Works on what has been put, which may take milliseconds. Even a failure may leave output. */
enum tls_outcome tls_step(struct tls *tls, int64_t unix_time, struct eap_failure *failure);

/** Whether every signature and key exchange is behind it, so that a step costs next to nothing. */
bool tls_is_nearly_done(const struct tls *tls);

size_t tls_output_bytes(const struct tls *tls);

/** Takes @p count of those bytes. */
void tls_take(struct tls *tls, uint8_t *bytes, size_t count);

/** Once, after TLS_SUCCEEDED. The caller wipes @p keys. */
bool tls_conclude(struct tls *tls, struct eap_keys *keys, struct tls_proof *proof);

#endif
