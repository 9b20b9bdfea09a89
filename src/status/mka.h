/* A link's "mka" object in the status. */
#ifndef MACSECD_STATUS_MKA_H
#define MACSECD_STATUS_MKA_H

#include <jansson.h>

#include "src/mka/status.h"

/** A new reference. */
json_t *status_of_mka(const struct mka *mka);

#endif
