#include "src/dataplane/egress.h"

#include "src/common/shared.h"
#include "src/dataplane/timing.h"

/* The queue grows on demand to hold a round of hellos: one for each CAK of each link. */
enum {
	LEAST_MKPDUS = 15,
	MOST_MKPDUS = 2 * CONFIG_MAX_CAKS,
	MOST_MKPDUS_PER_LINK = 2,
};

void egress_init(struct egress *egress, struct port *port, bool shared)
{
	egress->port = port;
	egress->lock.shared = shared;
	pthread_mutex_init(&egress->mkpdu_senders, NULL);
}

void egress_clear(struct egress *egress)
{
	rte_pktmbuf_free(egress->urgent);
	mkpdu_queue_clear(&egress->mkpdus);
	pthread_mutex_destroy(&egress->mkpdu_senders);
}

static bool make_room(struct egress *egress)
{
	unsigned int capacity = mkpdu_queue_capacity(&egress->mkpdus);

	return capacity < MOST_MKPDUS + MOST_MKPDUS_PER_LINK * egress->link_count &&
	       mkpdu_queue_reserve(&egress->mkpdus, capacity ? 2 * capacity : LEAST_MKPDUS);
}

bool egress_queue_mkpdu(struct egress *egress, const uint8_t *frame, size_t length)
{
	if (!port_fits(egress->port, frame, length))
		return false;
	pthread_mutex_lock(&egress->mkpdu_senders);

	bool queued = mkpdu_queue_put(&egress->mkpdus, frame, length) ||
		      (make_room(egress) && mkpdu_queue_put(&egress->mkpdus, frame, length));

	pthread_mutex_unlock(&egress->mkpdu_senders);
	return queued;
}

static struct rte_mbuf *next_mkpdu(struct egress *egress)
{
	if (egress->urgent || mkpdu_queue_is_empty(&egress->mkpdus))
		return egress->urgent;

	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(egress->port->pool);

	if (mbuf)
		mbuf->pkt_len = mbuf->data_len =
			mkpdu_queue_take(&egress->mkpdus, rte_pktmbuf_mtod(mbuf, uint8_t *));
	return mbuf;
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
		} else if (!sent.refused ||
			   (sent.cause == PORT_FULL_OR_DOWN && worth_another_try(egress))) {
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

struct port_sent egress_send(struct egress *egress, struct rte_mbuf **mbufs, unsigned int count)
{
	struct port *port = egress->port;
	struct port_sent sent = {0};
	bool has_room = !egress_has_mkpdus(egress) || send_mkpdus(egress);

	if (count == 0)
		return sent;
	if (has_room)
		sent = port->driver->transmit(port, mbufs, count);
	if (sent.refused)
		shared_add(&egress->refused, 1);
	atomic_store_explicit(&egress->full, sent.count < count && !sent.refused,
			      memory_order_relaxed);
	return sent;
}
