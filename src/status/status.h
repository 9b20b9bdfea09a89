/* The daemon's state as one JSON document: the source of show, the metrics and the summary. */
#ifndef MACSECD_STATUS_STATUS_H
#define MACSECD_STATUS_STATUS_H

#include <jansson.h>

#include "src/link/site.h"

/**
 * A new reference, with fresh counts, or NULL if memory is short. It holds no key, and making it
 * changes nothing. Links and ports stand in the order in which they were started.
 * @param only NULL, or a link: then there is no other, and no port but its two.
 */
json_t *status_document(const struct site *site, struct link *only);

#endif
