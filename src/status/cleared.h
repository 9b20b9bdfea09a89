/*
 * `macsecctl clear`. No counter is ever reset: a link keeps its status of that moment, and what
 * show prints has that taken off. So metrics never fall, and workers need not know.
 */
#ifndef MACSECD_STATUS_CLEARED_H
#define MACSECD_STATUS_CLEARED_H

#include "src/status/status.h"

/** Restarts the counters of @p link, and of its unshared ports. False if memory is short. */
bool status_clear(const struct site *site, struct link *link);

/** As status_document(), with the counts since each link was last cleared. */
json_t *status_since_clearing(const struct site *site, struct link *only);

#endif
