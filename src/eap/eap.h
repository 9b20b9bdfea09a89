/*
 * EAP-TLS on one link (IEEE 802.1X clause 8), as a pure state machine: no I/O and no clock. It
 * gives each CAK that it derives to the link's MKA, and takes it away again. Its caller's loop is:
 *
 *   eap_receive() for each frame, eap_work() when there is some and time to spare, and
 *   eap_advance() every MKA_TICK_MS and after those. Each may call for mka_advance() next.
 */
#ifndef MACSECD_EAP_EAP_H
#define MACSECD_EAP_EAP_H

#include "src/common/text.h"
#include "src/eap/eapol.h"
#include "src/eap/failure.h"
#include "src/eap/policy.h"
#include "src/mka/mka.h"

struct eap_settings {
	struct eap_policy policy;
	struct eapol_addresses addresses;
	size_t max_frame_bytes;
	uint64_t life_ms; /**< MKA's. */
};

/** Whom a frame is for. On Ethernet it makes no difference. */
enum eap_audience {
	EAP_TO_PEER,   /**< Wherever the link sends. */
	EAP_TO_SENDER, /**< Of the frame that eap_receive() has in hand. */
	EAP_TO_PARTY,  /**< The sender of the last frame for which eap_receive() returned true. */
};

/** @return false if there is no room now. */
typedef bool eap_send_fn(void *context, enum eap_audience audience, const uint8_t *frame,
			 size_t length);

struct eap;

/** @p mka must outlast it. @return NULL if memory is short. */
struct eap *eap_create(const struct eap_settings *settings, struct mka *mka, mka_random_fn *random,
		       eap_send_fn *send, void *context);

/** Removes its CAKs from MKA, as a reload would, and frees @p eap, which may be NULL. */
void eap_destroy(struct eap *eap);

/**
 * Copies the settings, and holds the credentials. A peer that they no longer admit is cut off at
 * once. A new certificate or policy of our own brings a new handshake, and costs no frame.
 */
void eap_configure(struct eap *eap, const struct eap_settings *settings, uint64_t now_ms);

/** Takes any frame that eapol_is_for_eap(). @return Whether its sender is now our party. */
bool eap_receive(struct eap *eap, uint64_t now_ms, const uint8_t *frame, size_t length);

enum eap_work {
	EAP_NO_WORK,
	EAP_COSTLY_WORK,
	/** The last step, which must not wait: the peer has the CAK, and soon gives up on it. */
	EAP_BRIEF_WORK,
};

enum eap_work eap_pending_work(const struct eap *eap);

/** One step of TLS, which takes up to several milliseconds. */
void eap_work(struct eap *eap, uint64_t now_ms, int64_t unix_time);

/** Runs the timers, follows MKA, and sends what is due. */
void eap_advance(struct eap *eap, uint64_t now_ms, int64_t unix_time);

enum eap_counter {
	EAP_FRAMES_SENT,
	EAP_FRAMES_ACCEPTED,
	EAP_FRAMES_MALFORMED,
	EAP_FRAMES_IGNORED, /**< Out of turn, over a ration, or a Logoff. */
	EAP_HANDSHAKES_SUCCEEDED,
	EAP_HANDSHAKES_FAILED,
	EAP_COUNTER_COUNT,
};

/** It holds no secret, and its pointers last until the next call of any function above. */
struct eap_status {
	const struct eap_policy *policy;
	const struct eap_failure *failure; /**< The last, unless it is old or overcome; or NULL. */
	bool reauthentication_overdue;
	uint64_t counters[EAP_COUNTER_COUNT];

	bool authenticated;   /**< A handshake's CAK is in MKA. The rest is set only then. */
	bool newer_cak_waits; /**< A later handshake has given one that is not in use. */
	bool authenticator;
	bool is_tls_1_3;
	struct short_text group;
	int64_t peer_expiry; /**< Unix time, of the first certificate in its chain to expire. */
	uint64_t age_ms;
};

struct eap_status eap_status(const struct eap *eap);

#endif
