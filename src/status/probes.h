/* What a link's probes, and the gaps in its peers' PNs, tell of the carrier. */
#ifndef MACSECD_STATUS_PROBES_H
#define MACSECD_STATUS_PROBES_H

#include <jansson.h>

#include "src/link/link.h"

/** A new object, for a link with probe_ms. */
json_t *status_of_probes(const struct link *link);

/** Adds diagnoses to @p list. */
void diagnose_carrier(json_t *list, const struct link *link, const struct symptoms *symptoms);

#endif
