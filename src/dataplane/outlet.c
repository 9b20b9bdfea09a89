#include "src/dataplane/outlet.h"

#include <rte_cycles.h>

#include "src/dataplane/mkpdu_ring.h"
#include "src/secy/shared.h"

enum {
	/* For a full ring to drain at 1 Gb/s, or a software peer to get its CPU back. */
	PATIENCE_MS = 20,
	/* Long enough for one full frame to leave at 64 kb/s. */
	MKPDU_PATIENCE_MS = 200,
};

static struct rte_mbuf *next_mkpdu(struct outlet *outlet)
{
	if (outlet->urgent || rte_ring_empty(outlet->mkpdus))
		return outlet->urgent;

	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(outlet->port->pool);

	if (mbuf) {
		mbuf->data_len = mkpdu_ring_take(outlet->mkpdus, rte_pktmbuf_mtod(mbuf, uint8_t *));
		mbuf->pkt_len = mbuf->data_len;
	}
	return mbuf;
}

static bool is_longer_ago(uint64_t since, unsigned int milliseconds)
{
	return rte_rdtsc() - since > rte_get_tsc_hz() / 1000 * milliseconds;
}

/* A kernel's queue turns frames away while it is full, and a port that is down does so for good. */
static bool worth_another_try(struct outlet *outlet)
{
	if (outlet->mkpdus_refused_since == 0)
		outlet->mkpdus_refused_since = rte_rdtsc();
	return !is_longer_ago(outlet->mkpdus_refused_since, MKPDU_PATIENCE_MS);
}

/*
 * Under overload data fills the queue, so MKPDUs get the first try at any room that opens.
 * @return false if data must wait. One that was turned away holds none up: it may never be taken.
 */
static bool send_mkpdus(struct outlet *outlet)
{
	struct port *port = outlet->port;

	for (struct rte_mbuf *mbuf; (mbuf = next_mkpdu(outlet));) {
		struct port_sent sent = port->driver->transmit(port, &mbuf, 1);

		if (sent.count == 1) {
			outlet->mkpdus_refused_since = 0;
		} else if (!sent.refused || worth_another_try(outlet)) {
			outlet->urgent = mbuf;
			return sent.refused;
		} else {
			shared_add(&outlet->refused, 1);
			rte_pktmbuf_free(mbuf);
		}
		outlet->urgent = NULL;
	}
	return true;
}

static void note_progress(struct outlet *outlet, bool progressed)
{
	uint64_t since = atomic_load_explicit(&outlet->refusing_since, memory_order_relaxed);

	if (progressed != (since == 0))
		outlet->refusing_since = progressed ? 0 : rte_rdtsc();
}

struct port_sent outlet_send(struct outlet *outlet, struct rte_mbuf **mbufs, unsigned int count)
{
	struct port *port = outlet->port;
	struct port_sent sent = {0};

	if (!turn_try(&outlet->turn))
		return sent;

	bool has_room = !outlet->mkpdus || send_mkpdus(outlet);

	if (has_room && count > 0)
		sent = port->driver->transmit(port, mbufs, count);
	if (count > 0)
		note_progress(outlet, sent.count > 0 || sent.refused);
	if (sent.refused)
		shared_add(&outlet->refused, 1);
	turn_end(&outlet->turn);
	return sent;
}

bool outlet_stopped(const struct outlet *outlet)
{
	uint64_t since = outlet->refusing_since;

	return since != 0 && is_longer_ago(since, PATIENCE_MS);
}
