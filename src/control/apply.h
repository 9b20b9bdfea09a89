/* Brings a site to its first configuration, or to the next: all of it or none. */
#ifndef MACSECD_CONTROL_APPLY_H
#define MACSECD_CONTROL_APPLY_H

#include "src/link/site.h"

/**
 * Makes @p config the site's, if nothing in it needs a restart and the journal has admitted its
 * keys. A link that keeps its ports and tags, and takes no key from another, loses no frame.
 * On success the caller frees the former site->config; on failure nothing has changed.
 * @param now Wait for no lease, and give removed keys no grace.
 */
bool apply_config(struct site *site, struct config *config, bool now, struct fault *fault);

#endif
