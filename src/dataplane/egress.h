/* The transmit side of a port, which several ingresses and key agreement may share. */
#ifndef MACSECD_DATAPLANE_EGRESS_H
#define MACSECD_DATAPLANE_EGRESS_H

#include <rte_ring.h>

#include "src/dataplane/port.h"
#include "src/dataplane/trylock.h"

struct egress {
	_Alignas(RTE_CACHE_LINE_SIZE) struct port *port;
	struct trylock lock;
	struct rte_ring *mkpdus;           /**< NULL unless a link agrees keys over this port. */
	_Atomic(struct rte_mbuf *) urgent; /**< An MKPDU that the port has not taken yet. */
	_Atomic uint64_t refusing_since;   /**< The TSC when it stopped taking frames, or 0. */
	uint64_t mkpdus_refused_since;     /**< Likewise for turning MKPDUs away. */
	uint64_t refused;                  /**< Frames turned away. Read it with shared_read(). */
};

/** Sends any MKPDUs, then @p mbufs. Never waits. @return What became of @p mbufs. */
struct port_sent egress_send(struct egress *egress, struct rte_mbuf **mbufs, unsigned int count);

/** Whether the port has refused frames for so long that holding them only harms other links. */
bool egress_stopped(const struct egress *egress);

static inline bool egress_has_mkpdus(const struct egress *egress)
{
	return egress->mkpdus && (egress->urgent || !rte_ring_empty(egress->mkpdus));
}

#endif
