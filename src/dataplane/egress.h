/* The transmit side of a port, which the links of several ingresses and key agreement may share. */
#ifndef MACSECD_DATAPLANE_EGRESS_H
#define MACSECD_DATAPLANE_EGRESS_H

#include <pthread.h>

#include "src/dataplane/mkpdu_queue.h"
#include "src/dataplane/port.h"
#include "src/dataplane/trylock.h"

struct egress {
	_Alignas(RTE_CACHE_LINE_SIZE) struct port *port;
	struct trylock lock;
	atomic_bool full;   /**< The port left some of the last frames that it was offered. */
	atomic_uint parked; /**< Bursts that are bound for it, at any ingress. */
	uint64_t refused;   /**< Frames turned away. Read it with shared_read(). */

	struct mkpdu_queue mkpdus;
	_Atomic(struct rte_mbuf *) urgent; /**< An MKPDU that the port has not taken yet. */
	uint64_t mkpdus_refused_since;     /**< A TSC, or 0. */

	/* Not for workers. */
	pthread_mutex_t mkpdu_senders;
	atomic_size_t link_count;
};

/** For a zeroed egress. @p shared tells whether there is more than one worker. */
void egress_init(struct egress *egress, struct port *port, bool shared);

void egress_clear(struct egress *egress);

/** Queues a whole frame, to go ahead of data. Not for workers. False if there is no room. */
bool egress_queue_mkpdu(struct egress *egress, const uint8_t *frame, size_t length);

/** With the lock held: sends any MKPDUs, then @p mbufs. @return What became of @p mbufs. */
struct port_sent egress_send(struct egress *egress, struct rte_mbuf **mbufs, unsigned int count);

static inline bool egress_has_mkpdus(const struct egress *egress)
{
	return !mkpdu_queue_is_empty(&egress->mkpdus) || egress->urgent;
}

#endif
