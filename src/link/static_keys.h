/* The SAs of a site file, joined to the journal that remembers their PNs. */
#ifndef MACSECD_LINK_STATIC_KEYS_H
#define MACSECD_LINK_STATIC_KEYS_H

#include "src/link/link.h"

/** Checks every static key of @p config against the journal, which it opens at the first. */
bool static_keys_admit(struct daemon *daemon, const struct config *config, struct fault *fault);

/** Attaches the SAs of @p config to a new SecY, and chooses the one to transmit with. */
bool static_keys_install(struct link *link, const struct link_config *config,
			 struct macsec_secy *secy, struct fault *fault);

/** Puts each `pn` and each key's direction into force. That cannot be undone, so it comes last. */
void static_keys_start(struct link *link, const struct link_config *config);

/** What the file says of the SA with this AN, or NULL. */
const struct macsec_sa_params *static_keys_find(const struct sc_config *sc, unsigned int an);

/** Transmits with the next SA that has PNs left. */
bool static_keys_rekey(struct link *link, struct fault *fault);

/** Forgets what the link has received, so that each receive SA starts again at its `pn`. */
bool static_keys_reset_rx(struct link *link, struct fault *fault);

#endif
