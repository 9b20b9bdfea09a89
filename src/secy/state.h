/*
 * What an SA remembers: packet numbers and counts. A SecY is replaced whenever anything about its
 * link changes, so this lives apart from it and is shared, by reference count, with its successors
 * and with the journal. Any thread may call these functions while frames pass.
 */
#ifndef MACSEC_SECY_STATE_H
#define MACSEC_SECY_STATE_H

#include <macsec/secy.h>

/** The PNs of one transmit key. */
struct tx_state;

/** The replay state of one key from one sender. */
struct rx_state;

/** A state that has used every PN up to @p last_pn, and has no lease. NULL if memory is short. */
struct tx_state *tx_state_create(uint64_t last_pn);
struct tx_state *tx_state_hold(struct tx_state *state);
void tx_state_release(struct tx_state *state);

/** Whether the caller's is the only reference, so that no frame can use the state any more. */
bool tx_state_abandoned(const struct tx_state *state);

/** No PN above this has been given to a frame, and none up to it will be while the floor stays. */
uint64_t tx_state_last_pn(const struct tx_state *state);

/** The highest PN given to a frame, or the one that the state was created with. */
uint64_t tx_state_sent_pn(const struct tx_state *state);

/** Skips every PN up to @p floor_pn. A floor may fall again, but a PN that was sent stays used. */
void tx_state_set_floor(struct tx_state *state, uint64_t floor_pn);

/** Allows PNs up to @p last_pn. Never goes back. UINT64_MAX suits a key that is never reused. */
void tx_state_lease(struct tx_state *state, uint64_t last_pn);

/** Takes the lease back. Until the next, no frame gets a PN above tx_state_sent_pn(). */
void tx_state_revoke(struct tx_state *state);

/** Ends the key at @p final_pn, whatever the lease. Attaching a state may lower this. */
void tx_state_end_at(struct tx_state *state, uint64_t final_pn);
uint64_t tx_state_final_pn(const struct tx_state *state);

/** Says that no PN below @p first_pn was ever ours, so a frame with one is another sender's. */
void tx_state_begin_at(struct tx_state *state, uint64_t first_pn);

/** Stops the key for good, because another sender uses its nonces. It then counts as exhausted. */
void tx_state_mark_shared(struct tx_state *state);
bool tx_state_is_shared(const struct tx_state *state);

/** A state that refuses every PN up to @p last_pn. NULL if memory is short. */
struct rx_state *rx_state_create(uint64_t last_pn);
struct rx_state *rx_state_hold(struct rx_state *state);
void rx_state_release(struct rx_state *state);
bool rx_state_abandoned(const struct rx_state *state);

/** The highest PN accepted, or refused in advance. */
uint64_t rx_state_last_pn(const struct rx_state *state);

/** The highest PN whose ICV has verified, or the one that the state was created with. */
uint64_t rx_state_verified_pn(const struct rx_state *state);

/**
 * Refuses every PN up to @p floor_pn. A floor may fall again, but a PN that has been accepted
 * stays refused. One thread at a time.
 */
void rx_state_set_floor(struct rx_state *state, uint64_t floor_pn);

/** The last PN that a key may send: 2^pn_bits - 1, or less if the suite limits its bytes. */
uint64_t key_final_pn(const struct macsec_suite *suite, uint64_t first_pn);

static inline uint64_t suite_final_pn(const struct macsec_suite *suite)
{
	return key_final_pn(suite, 1);
}

/**
 * As macsec_secy_add_tx_sa(), but the SecY takes a reference to @p state, and ignores params->pn.
 */
MACSEC_MUST_USE int secy_attach_tx_sa(struct macsec_secy *secy,
				      const struct macsec_sa_params *params,
				      struct tx_state *state);

/** Likewise for macsec_secy_add_rx_sa(). */
MACSEC_MUST_USE int secy_attach_rx_sa(struct macsec_secy *secy, uint64_t sci,
				      const struct macsec_sa_params *params,
				      struct rx_state *state);

/** Adds a receive SC without SAs, unless it is there. @return false if memory is short. */
MACSEC_MUST_USE bool secy_add_rx_sc(struct macsec_secy *secy, uint64_t sci);

/** Lets the receive SCs of @p secy, which is not yet in use, count on from those of @p previous. */
void secy_inherit_counts(struct macsec_secy *secy, const struct macsec_secy *previous);

/*
 * A replay window takes one writer at a time, and the frames of two links may be in the hands of
 * two workers. So each window remembers which link last used it, as a nonzero @p owner.
 */

/** Whether a SecY of another owner may still write to one of the windows of @p secy. */
bool secy_windows_in_other_use(const struct macsec_secy *secy, uint64_t owner);

/** Call it before frames reach @p secy. */
void secy_claim_windows(struct macsec_secy *secy, uint64_t owner);

#endif
