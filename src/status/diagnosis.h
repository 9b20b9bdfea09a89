/* What is wrong, in words: each diagnosis is {"code": for scripts, "text": the cause and fix}. */
#ifndef MACSECD_STATUS_DIAGNOSIS_H
#define MACSECD_STATUS_DIAGNOSIS_H

#include <jansson.h>

#include "src/link/link.h"

/** Brings link->symptoms up to date. */
void diagnosis_observe(struct link *link);

/** A new array for @p link, whose @p description is the rest of its part in the status. */
json_t *diagnosis_of_link(const struct link *link, const json_t *description);

/** A new array of what concerns every link. */
json_t *diagnosis_of_daemon(const struct daemon *daemon);

#endif
