#include "src/dataplane/egress.h"

#include <rte_cycles.h>

#include "src/common/shared.h"
#include "src/dataplane/mkpdu_ring.h"

enum {
	/* For a full ring to drain at 1 Gb/s, or a software peer to get its CPU back. */
	PATIENCE_MS = 20,
	/* Long enough for one full frame to leave at 64 kb/s. */
	MKPDU_PATIENCE_MS = 200,
};

static struct rte_mbuf *next_mkpdu(struct egress *egress)
{
	if (egress->urgent || rte_ring_empty(egress->mkpdus))
		return egress->urgent;

	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(egress->port->pool);

	if (mbuf) {
		mbuf->data_len = mkpdu_ring_take(egress->mkpdus, rte_pktmbuf_mtod(mbuf, uint8_t *));
		mbuf->pkt_len = mbuf->data_len;
	}
	return mbuf;
}

static bool is_longer_ago(uint64_t since, unsigned int milliseconds)
{
	return rte_rdtsc() - since > rte_get_tsc_hz() / 1000 * milliseconds;
}

/* A kernel's queue turns frames away while it is full, and a port that is down does so for good. */
static bool worth_another_try(struct egress *egress)
{
	if (egress->mkpdus_refused_since == 0)
		egress->mkpdus_refused_since = rte_rdtsc();
	return !is_longer_ago(egress->mkpdus_refused_since, MKPDU_PATIENCE_MS);
}

/*
 * Under overload data fills the queue, so MKPDUs get the first try at any room that opens.
 * @return false if data must wait. One that was turned away holds none up: it may never be taken.
 */
static bool send_mkpdus(struct egress *egress)
{
	struct port *port = egress->port;

	for (struct rte_mbuf *mbuf; (mbuf = next_mkpdu(egress));) {
		struct port_sent sent = port->driver->transmit(port, &mbuf, 1);

		if (sent.count == 1) {
			egress->mkpdus_refused_since = 0;
		} else if (!sent.refused || worth_another_try(egress)) {
			egress->urgent = mbuf;
			return sent.refused;
		} else {
			shared_add(&egress->refused, 1);
			rte_pktmbuf_free(mbuf);
		}
		egress->urgent = NULL;
	}
	return true;
}

static void note_progress(struct egress *egress, bool progressed)
{
	uint64_t since = atomic_load_explicit(&egress->refusing_since, memory_order_relaxed);

	if (progressed != (since == 0))
		egress->refusing_since = progressed ? 0 : rte_rdtsc();
}

struct port_sent egress_send(struct egress *egress, struct rte_mbuf **mbufs, unsigned int count)
{
	struct port *port = egress->port;
	struct port_sent sent = {0};

	if (!trylock_take(&egress->lock))
		return sent;

	bool has_room = !egress->mkpdus || send_mkpdus(egress);

	if (has_room && count > 0)
		sent = port->driver->transmit(port, mbufs, count);
	if (count > 0)
		note_progress(egress, sent.count > 0 || sent.refused);
	if (sent.refused)
		shared_add(&egress->refused, 1);
	trylock_release(&egress->lock);
	return sent;
}

bool egress_stopped(const struct egress *egress)
{
	uint64_t since = egress->refusing_since;

	return since != 0 && is_longer_ago(since, PATIENCE_MS);
}
