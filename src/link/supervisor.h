/*
 * The thread that keeps time for every link: key agreement, health and link-loss forwarding. It
 * waits for no disk, client or driver, so none of those can cost a link its session.
 */
#ifndef MACSECD_LINK_SUPERVISOR_H
#define MACSECD_LINK_SUPERVISOR_H

#include "src/link/site.h"

struct supervisor;

/** For a site that has a data plane. */
struct supervisor *supervisor_start(struct site *site, struct fault *fault);

/** @p supervisor may be NULL. */
void supervisor_stop(struct supervisor *supervisor);

/** Rises for as long as it gets on with its work. Any thread may ask. */
uint64_t supervisor_progress(const struct supervisor *supervisor);

#endif
