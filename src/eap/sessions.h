/*
 * What handshakes have proved. Each session has given MKA a CAK, and lasts until a later one
 * carries the traffic, its peer has gone, or its certificates no longer hold. No EAPOL frame can
 * end one, since anyone can forge those.
 */
#ifndef MACSECD_EAP_SESSIONS_H
#define MACSECD_EAP_SESSIONS_H

#include "src/eap/tls.h"
#include "src/mka/status.h"

enum {
	MAX_SESSIONS = 3 /**< The one in use, its successor, and one that overtakes that. */
};

struct session_record {
	struct mka_ckn ckn;
	uint8_t peer[ADDRESS_BYTES];
	bool authenticator;
	struct tls_proof proof;
	const X509 *first_to_expire; /**< Of the peer's chain. */
	int64_t peer_expiry;
	int64_t own_expiry;

	uint64_t began_ms;
	uint64_t renew_ms;  /**< When a reload called for another handshake, or UINT64_MAX. */
	uint64_t member_ms; /**< When MKA last had a member under its CAK, or when it began. */
	bool has_member;
	bool had_member;
	bool transmits;
};

/** Zeroed, there are none. */
struct sessions {
	size_t count;
	struct session_record list[MAX_SESSIONS]; /**< Oldest first. */
};

/** Takes over @p record, with its ckn, peer, authenticator, proof and own_expiry filled in. */
void sessions_add(struct sessions *sessions, struct mka *mka, const struct session_record *record,
		  uint64_t now_ms);

/** Ends them all. Their CAKs get the grace of any that a reload removes. */
void sessions_clear(struct sessions *sessions, struct mka *mka);

/** Ends at once each that @p policy would not admit. @return false, with a @p failure, if any. */
bool sessions_review(struct sessions *sessions, struct mka *mka, const struct eap_policy *policy,
		     struct eap_failure *failure);

/** Ends each that has expired, or is of no more use. @return false if that is a @p failure. */
bool sessions_advance(struct sessions *sessions, struct mka *mka, uint64_t life_ms, uint64_t now_ms,
		      int64_t unix_time, struct eap_failure *failure);

/** The one that carries the traffic, or else the newest that has a member; or NULL. */
const struct session_record *sessions_working(const struct sessions *sessions);

/** When @p record should have a successor, or UINT64_MAX. */
uint64_t session_due_ms(const struct session_record *record, const struct eap_policy *policy);

#endif
