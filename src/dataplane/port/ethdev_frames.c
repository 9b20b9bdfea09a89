/* The workers' side of a DPDK device: receiving and transmitting. */
#include "src/dataplane/port/ethdev.h"
#include "src/dataplane/port/gso.h"

static inline bool is_usable(const struct rte_mbuf *mbuf, const struct rte_mempool *pool,
			     uint32_t room)
{
	return mbuf->pool == pool && mbuf->nb_segs == 1 && mbuf->pkt_len <= room &&
	       rte_pktmbuf_headroom(mbuf) >= PORT_HEADROOM &&
	       mbuf->data_off + mbuf->pkt_len + PORT_TAILROOM <= mbuf->buf_len;
}

/* Replaces an mbuf that breaks port.h's promise by a copy that keeps it, or by NULL. */
static struct rte_mbuf *make_usable(struct ethdev_port *ethdev, struct rte_mbuf *mbuf)
{
	struct rte_mbuf *copy = NULL;

	if (mbuf->pkt_len > ethdev->frame_room || mbuf->data_off + mbuf->data_len > mbuf->buf_len) {
		port_count(&ethdev->port.counts.rx_errors, 1);
	} else {
		copy = rte_pktmbuf_copy(mbuf, ethdev->port.pool, 0, UINT32_MAX);
		port_count(&ethdev->port.counts.rx_no_buffer, !copy);
		port_count(&ethdev->port.counts.rx_missed, !copy);
	}
	rte_pktmbuf_free(mbuf);
	return copy;
}

static unsigned int keep_usable(struct ethdev_port *ethdev, struct rte_mbuf **mbufs,
				unsigned int count)
{
	const struct rte_mempool *pool = ethdev->port.pool;
	const uint32_t room = ethdev->frame_room;
	unsigned int kept = 0;

	while (kept < count && likely(is_usable(mbufs[kept], pool, room)))
		kept++;
	for (unsigned int i = kept; i < count; i++) {
		mbufs[kept] =
			is_usable(mbufs[i], pool, room) ? mbufs[i] : make_usable(ethdev, mbufs[i]);
		kept += mbufs[kept] != NULL;
	}
	return kept;
}

unsigned int ethdev_receive(struct port *port, struct rte_mbuf **mbufs)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;
	unsigned int count;

	if (!gate_enter(&ethdev->rx_gate))
		return 0;
	count = keep_usable(ethdev, mbufs,
			    rte_eth_rx_burst(ethdev->id, 0, mbufs, MACSEC_BURST_MAX));
	port_count(&ethdev->port.counts.rx_frames, count);
	if (ethdev->shares_netdev && count > 0 &&
	    gso_looks_unfinished(rte_pktmbuf_mtod(mbufs[0], uint8_t *), mbufs[0]->data_len))
		ethdev->saw_unfinished = true;
	gate_leave(&ethdev->rx_gate);
	return count;
}

struct port_sent ethdev_transmit(struct port *port, struct rte_mbuf **mbufs, unsigned int count)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;

	if (!gate_enter(&ethdev->tx_gate))
		return (struct port_sent){0};
	count = rte_eth_tx_burst(ethdev->id, 0, mbufs, count);
	port_count(&ethdev->port.counts.tx_frames, count);
	gate_leave(&ethdev->tx_gate);
	return (struct port_sent){.count = count};
}
