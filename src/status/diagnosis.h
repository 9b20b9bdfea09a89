/* What is wrong, in words: each diagnosis is {"code": for scripts, "text": the cause and fix}. */
#ifndef MACSECD_STATUS_DIAGNOSIS_H
#define MACSECD_STATUS_DIAGNOSIS_H

#include <jansson.h>

#include "src/link/site.h"

/** A new array for @p link, whose lock the caller holds. */
json_t *diagnosis_of_link(const struct link *link, const struct symptoms *symptoms);

/** A new array of what concerns every link. */
json_t *diagnosis_of_site(const struct site *site);

/** How many more frames the link's transmit SAs can send between them. */
double diagnosis_pns_left(const struct link *link);

#endif
