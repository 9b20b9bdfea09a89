/* The daemon's state as one JSON document: the source of show, the metrics and the summary. */
#ifndef MACSECD_STATUS_STATUS_H
#define MACSECD_STATUS_STATUS_H

#include <jansson.h>

#include "src/link/link.h"

/** A new reference, with fresh counts, or NULL if memory is short. It holds no key. */
json_t *status_document(struct daemon *daemon);

/** A JSON string of text that need not be UTF-8, as a path need not. NULL for NULL. */
json_t *status_text(const char *text);

/** How many more frames the link's transmit SAs can send between them. */
double status_pns_left(const struct link *link);

#endif
