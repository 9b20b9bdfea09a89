/* Joins a link to its key agreement entity: MKPDUs and time in, MKPDUs and SAs out. */
#ifndef MACSECD_LINK_AGREEMENT_H
#define MACSECD_LINK_AGREEMENT_H

#include <jansson.h>

#include "src/link/link.h"
#include "src/mka/status.h"

struct agreement;

/** For a link whose ports are open, and that has no policy yet. */
struct agreement *agreement_create(struct link *link, struct fault *fault);

/** @p agreement may be NULL. */
void agreement_destroy(struct agreement *agreement);

/**
 * Attaches the SAs agreed so far to a new SecY. During a reload that SecY has the next settings,
 * and may yet be thrown away: a SAK agreed under another suite or SCI must be left out.
 * @return false if memory is short.
 */
bool agreement_install(struct agreement *agreement, struct macsec_secy *secy);

/** Follows link->config, which a reload has just replaced. The old one is about to be freed. */
void agreement_reconfigure(struct agreement *agreement);

/** Ends removed CAKs, and every SAK that has a deadline, without waiting for successors. */
void agreement_end_grace(struct agreement *agreement);

/** Takes the MKPDUs that wait, runs the timers, and calls link_republish() if SAs changed. */
void agreement_poll(struct agreement *agreement);

/** The same, but only if an MKPDU waits. @return Whether one did. */
bool agreement_receive(struct agreement *agreement);

/** Begins the move to a fresh SAK, which takes a round trip to each peer. */
bool agreement_rekey(struct agreement *agreement, struct fault *fault);

/** Whether the link has yet to transmit with that SAK. */
bool agreement_rekey_pending(const struct agreement *agreement);

/** @return false, with a fault, once that has taken too long. */
bool agreement_rekey_may_finish(const struct agreement *agreement, struct fault *fault);

/** Whether there is a live peer, and a SAK in use. */
bool agreement_is_secure(const struct agreement *agreement);

struct mka_status agreement_state(const struct agreement *agreement);

/** A new reference to the link's "mka" object in the status. */
json_t *agreement_status(const struct agreement *agreement);

#endif
