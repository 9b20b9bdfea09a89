/* A link's counters under their names. */
#ifndef MACSECD_STATUS_COUNTERS_H
#define MACSECD_STATUS_COUNTERS_H

#include <jansson.h>

#include "src/link/link.h"

/**
 * Sets "counters", "sa_misses" and "totals" in @p object. Each frame that entered the link is in
 * exactly one InPkts or OutPkts counter of the first, itself or by its MPPDU. The second splits two
 * of those by their 2006 names. The third sums each direction, in frames of the LAN.
 */
void counters_describe_link(json_t *object, const struct link *link);

/** Those of 802.1AEdk. */
json_t *counters_of_privacy(const struct link *link);

/** The counters of a transmit SA. */
json_t *counters_of_sender(const struct tally *tally);

/** The counters of a receive SA or SC. */
json_t *counters_of_receiver(const struct tally *tally);

/** A new object, with those of @p count counters that have a name. */
json_t *counters_named(const char *const *names, const uint64_t *counts, size_t count);

#endif
