/* Frees replaced policy, and wipes their keys, once no worker can be using them. */
#ifndef MACSECD_LINK_RECLAIM_H
#define MACSECD_LINK_RECLAIM_H

#include "src/dataplane/dataplane.h"

/** Policy as control allocates them, so that retiring them cannot fail. */
struct policy {
	struct link_policy published;
	struct policy *next_retired;
};

/** Zero it to begin. */
struct reclaim {
	struct policy *in_grace;
	struct policy *queued; /**< Retired since that grace period began. */
	struct dataplane_grace grace;
};

/** For policy that no worker has. @p policy may be NULL. */
void policy_free(struct policy *policy);

/** Takes policy that have just been replaced. */
void reclaim_add(struct reclaim *reclaim, struct policy *policy);

/** Frees what it can. Never blocks. @return Whether nothing is left. */
bool reclaim_poll(struct reclaim *reclaim, struct dataplane *dataplane);

/** Waits a second at most until no frame follows old policy. @return false if one still may. */
bool reclaim_wait(struct reclaim *reclaim, struct dataplane *dataplane);

#endif
