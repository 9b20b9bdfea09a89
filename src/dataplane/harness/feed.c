#include "src/dataplane/harness/feed.h"

#include <rte_cycles.h>

#include <macsec/frame.h>

#include "src/common/bytes.h"
#include "src/common/ethernet.h"

static void play_tape(struct feed *feed, struct rte_mbuf *mbufs[], size_t count)
{
	const uint8_t *next = feed->tape->bytes + feed->tape_at;

	for (size_t i = 0; i < count; i++) {
		const uint16_t length = load_be16(next);

		rte_memcpy(rte_pktmbuf_mtod(mbufs[i], void *), next + sizeof(length), length);
		mbufs[i]->pkt_len = mbufs[i]->data_len = length;
		next += sizeof(length) + length;
	}
	feed->tape_at = next - feed->tape->bytes;
}

static void write_headers(const struct feed *feed, struct rte_mbuf *mbufs[], size_t count)
{
	const uint16_t *lengths = feed->lengths + feed->fed;
	const uint16_t *vlans = feed->vlans ? feed->vlans + feed->fed : NULL;

	for (size_t i = 0; i < count; i++) {
		uint8_t *type = rte_pktmbuf_mtod_offset(mbufs[i], uint8_t *, ADDRESSES_BYTES);

		mbufs[i]->pkt_len = mbufs[i]->data_len = lengths[i] + (vlans ? VLAN_TAG_BYTES : 0);
		if (vlans)
			store_be64(type, (uint64_t)RTE_ETHER_TYPE_VLAN << 48 |
						 (uint64_t)vlans[i] << 32 |
						 RTE_ETHER_TYPE_IPV4 << 16);
	}
}

uint16_t feed_receive(uint16_t port __rte_unused, uint16_t queue __rte_unused,
		      struct rte_mbuf *mbufs[], uint16_t count, uint16_t most __rte_unused,
		      void *context)
{
	struct feed *feed = context;
	const size_t given = RTE_MIN((size_t)count, feed->frames - feed->fed);

	if (feed->started == 0 && feed->fed >= feed->frames / 4) {
		feed->untimed = feed->fed;
		feed->started = rte_rdtsc();
	}
	if (feed->fed == feed->frames && !feed->done) {
		feed->ticks = (rte_rdtsc() - feed->started) * feed->frames /
			      RTE_MAX(feed->fed - feed->untimed, (size_t)1);
		feed->done = true;
		sem_post(&feed->ended);
	}
	if (given < count)
		rte_pktmbuf_free_bulk(mbufs + given, count - given);
	if (feed->tape)
		play_tape(feed, mbufs, given);
	else if (feed->lengths)
		write_headers(feed, mbufs, given);
	feed->fed += given;
	return given;
}

uint16_t tape_record(uint16_t port __rte_unused, uint16_t queue __rte_unused,
		     struct rte_mbuf *mbufs[], uint16_t count, void *context)
{
	struct tape *tape = context;

	for (unsigned int i = 0; i < count; i++) {
		const uint16_t length = mbufs[i]->data_len;

		if (tape->used + sizeof(length) + length > tape->room)
			break;
		store_be16(tape->bytes + tape->used, length);
		memcpy(tape->bytes + tape->used + sizeof(length),
		       rte_pktmbuf_mtod(mbufs[i], void *), length);
		tape->used += sizeof(length) + length;
		tape->frames++;
	}
	return count;
}

void feed_swap_addresses(const struct feed *feed, uint16_t from_port, uint16_t to_port)
{
	while (!feed->done) {
		struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
		const uint16_t count = rte_eth_rx_burst(from_port, 0, mbufs, RTE_DIM(mbufs));

		for (unsigned int i = 0; i < count; i++) {
			struct rte_ether_hdr *header =
				rte_pktmbuf_mtod(mbufs[i], struct rte_ether_hdr *);
			const struct rte_ether_addr destination = header->dst_addr;

			header->dst_addr = header->src_addr;
			header->src_addr = destination;
		}
		/* net_null takes every frame. */
		rte_eth_tx_burst(to_port, 0, mbufs, count);
	}
}
