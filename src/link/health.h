/* Watches one link, logs what changes, and reacts to it. The caller holds the link's lock. */
#ifndef MACSECD_LINK_HEALTH_H
#define MACSECD_LINK_HEALTH_H

#include "src/link/link.h"

/** Lets the link's key source work, and follows its secure port. Call it every MKA_TICK_MS. */
void health_check(struct link *link);

/** For a link that is new or has moved: what its ports have counted so far is not about it. */
void health_start_afresh(struct link *link);

/** Once the workers have stopped, no frame is still on its way. */
void health_finish(struct link *link);

/** The link's symptoms as of now. It changes nothing. */
struct symptoms health_symptoms(const struct link *link);

#endif
