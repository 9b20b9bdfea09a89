/* Which link of one site file is the other end of which link of another. */
#ifndef MACSECD_CTL_PAIRING_H
#define MACSECD_CTL_PAIRING_H

#include "src/config/config.h"

struct pairing;

/** Takes n log n in the links, peers and keys of both. @return NULL if memory ran out. */
struct pairing *pairing_create(const struct config *a, const struct config *b);

/** The other end of @p link, which belongs to @p config, one of the two; or NULL. */
const struct link_config *pairing_other_end(const struct pairing *pairing,
					    const struct config *config,
					    const struct link_config *link);

/** @p pairing may be NULL. */
void pairing_free(struct pairing *pairing);

#endif
