/*
 * What code outside src/secy may know of a SecY. Nothing here changes one, and any thread may call
 * these functions while frames pass. A view's pointers last as long as the SecY.
 */
#ifndef MACSEC_SECY_INSPECT_H
#define MACSEC_SECY_INSPECT_H

#include "src/secy/state.h"
#include "src/secy/tally.h"

struct tx_sa_view {
	struct tx_state *state; /**< NULL if there is no such SA. */
	const struct tally *tally;
	unsigned int an;
	bool active; /**< The next frame will use it. */
	bool shared; /**< It has stopped, because another box sends with its nonces. */
	bool leased; /**< It has a PN that it may use now. */
	uint64_t last_pn;
	uint64_t pns_left;
};

/** In the order in which they take over. */
struct tx_sc_view {
	unsigned int sa_count;
	struct tx_sa_view sas[MACSEC_AN_COUNT];
};

struct rx_sa_view {
	const struct tally *tally; /**< NULL if the AN is not in use. */
	uint64_t last_pn;
	uint64_t late_pn;           /**< Every PN up to this is late. */
	uint64_t failures_in_a_row; /**< Frames that were late or not valid since one was good. */
};

struct rx_sc_view {
	const struct tally *tally; /**< NULL if there is no such SC. */
	uint64_t sci;
	struct rx_sa_view sas[MACSEC_AN_COUNT]; /**< By AN. */
};

const struct macsec_settings *secy_settings(const struct macsec_secy *secy);

/** How many bytes protection adds to a frame. */
uint32_t secy_overhead(const struct macsec_secy *secy);

struct tx_sc_view secy_tx_sc(const struct macsec_secy *secy);

/** The SA that the next frame will use. There is none once all are exhausted. */
struct tx_sa_view secy_active_tx_sa(const struct macsec_secy *secy);

size_t secy_rx_sc_count(const struct macsec_secy *secy);

struct rx_sc_view secy_rx_sc(const struct macsec_secy *secy, uint64_t sci);

/** Goes through the receive SCs in no set order, from a @p cursor of 0. False past the last. */
bool secy_next_rx_sc(const struct macsec_secy *secy, size_t *cursor, struct rx_sc_view *view);

#endif
