/* A key source: the SAs of a site file, joined to the journal that remembers their PNs. */
#ifndef MACSECD_LINK_STATIC_KEYS_H
#define MACSECD_LINK_STATIC_KEYS_H

#include "src/link/link.h"

extern const struct key_source_type static_key_source;

/** Opens the journal if @p config has a static key and it is not open yet. Waits for the disk. */
bool static_keys_open_journal(struct link_services *services, const struct config *config,
			      struct fault *fault);

/** Checks every static key of @p config against the journal, if that is open. */
bool static_keys_admit(const struct link_services *services, const struct config *config,
		       struct fault *fault);

/** What the file says of the SA with this AN, or NULL. */
const struct macsec_sa_params *static_keys_find(const struct sc_config *sc, unsigned int an);

#endif
