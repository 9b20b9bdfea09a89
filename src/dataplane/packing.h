/* Fills a burst with MPPDUs for a link's shaper, under the same lock as that; see shaper.h. */
#ifndef MACSECD_DATAPLANE_PACKING_H
#define MACSECD_DATAPLANE_PACKING_H

#include "src/dataplane/path.h"

/** The longest MPPDU that a link makes in the mbufs of @p pool. */
uint32_t packing_room(const struct link_policy *policy, struct rte_mempool *pool);

/** Makes the burst's next frame an MPPDU of what waits and fits, which may be nothing. */
void packing_from_queues(struct burst *burst, uint32_t room, bool express_only);

/**
 * Saves a link without a rate its copy in the queue: turns a screened burst into one of MPPDUs, and
 * queues only what those have no room for. @return false if the shaper must admit it instead.
 */
bool packing_at_once(struct burst *burst, struct rte_mempool *pool);

#endif
