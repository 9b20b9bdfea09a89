/* Each port's mbufs: how many, how large, and for how long. */
#ifndef MACSECD_DATAPLANE_PORT_POOL_H
#define MACSECD_DATAPLANE_PORT_POOL_H

#include "src/dataplane/port.h"

/** Fits later pools to the site's workers and ports. @return What they take of EAL's memory. */
size_t port_pools_plan(const struct config *site, bool hugepages);

/** Whether the pool of site->ports[index] has mbufs for all the queues that its links lead to. */
bool port_pool_can_feed(const struct config *site, size_t index);

/** The longest frame that a pool made for @p config holds, with PORT_TAILROOM to spare. */
uint32_t port_frame_room(const struct port_config *config);

/** A worker asks the mbuf itself, since the port's pool may have been replaced meanwhile. */
static inline uint32_t port_mbuf_room(const struct rte_mbuf *mbuf)
{
	return mbuf->buf_len - RTE_PKTMBUF_HEADROOM - PORT_TAILROOM;
}

/** Gives @p port a new pool, on NUMA node @p socket. One that it had stays until it closes. */
bool port_pool_create(struct port *port, const struct port_config *config, int socket,
		      struct fault *fault);

/** Does that if the port's mbufs are too small for @p config. */
bool port_pool_grow(struct port *port, const struct port_config *config, struct fault *fault);

/** Leaves a closed port's pools to the three calls below: a queue may still hold their mbufs. */
void port_pool_retire(struct port *port);

/** Frees the retired pools that have had all their mbufs back for a while. Any thread. */
void port_pools_sweep(void);

/** The same without the wait, for when no port is open and so no mbuf is on its way back. */
void port_pools_free_whole(void);

/** Frees every retired pool, before EAL stops. */
void port_pools_end(void);

#endif
