/* The SAs of the SAKs that MKA holds: their PNs, and what MKA and the SecY tell each other. */
#ifndef MACSECD_LINK_AGREED_SAS_H
#define MACSECD_LINK_AGREED_SAS_H

#include "src/mka/mka.h"
#include "src/secy/inspect.h"

/** Zero it to begin. */
struct agreed_sas {
	/** The PNs of the SAK with this serial. They last exactly as long as it does. */
	struct sak_states {
		uint64_t serial;
		struct tx_state *tx;
		struct rx_state *rx[MKA_MAX_PEERS]; /**< By sender. */
	} by_an[MACSEC_AN_COUNT];
};

void agreed_sas_clear(struct agreed_sas *sas);

/** Gives a new SecY an SA for each SAK and sender. @return false if memory is short. */
bool agreed_sas_attach(struct agreed_sas *sas, const struct mka *mka, struct macsec_secy *secy);

/** Tells MKA how far we have sent, and whose frames verify in @p secy. */
void agreed_sas_report(const struct agreed_sas *sas, struct mka *mka,
		       const struct macsec_secy *secy);

/** Puts MKA's limits on PNs in force. They move without a new SecY. */
void agreed_sas_set_floors(const struct agreed_sas *sas, const struct mka *mka);

#endif
