/* A link's "mka" object in the status. */
#ifndef MACSECD_STATUS_MKA_H
#define MACSECD_STATUS_MKA_H

#include <jansson.h>

#include "src/link/key_source.h"

/** A new reference, for a source that agrees its keys. */
json_t *status_of_mka(const struct key_source *keys);

#endif
