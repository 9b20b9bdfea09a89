/* How many mbufs each port needs, and how large. */
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ether.h>

#include "src/dataplane/port/driver.h"

enum {
	/* Those that select a link, and two of the LAN's own. */
	MOST_TAG_BYTES = (CONFIG_MAX_VLANS + 2) * VLAN_TAG_BYTES,
	/* NICs count their buffers in these units, and round down. */
	NIC_BUFFER_UNIT = 1024,
	CACHE_FRAMES = 128,
	PAGE_BYTES = 4096,
	POOL_HEADER_BYTES = 2 << 20,
};

/* Mbufs of one pool that may rest elsewhere: in threads' caches, and in other ports' queues. */
static unsigned int cached_frames;
static unsigned int queued_frames;

uint32_t port_longest_frame(const struct port_config *config)
{
	return RTE_ETHER_HDR_LEN + MOST_TAG_BYTES + config->clear_mtu +
	       (config->secure ? PORT_MACSEC_BYTES : 0);
}

uint32_t port_frame_room(const struct port_config *config)
{
	/* A file has no MTU: its long frames go on to the link, which counts them. */
	uint32_t longest =
		config->kind == PORT_PCAP
			? RTE_ETHER_HDR_LEN + MOST_TAG_BYTES + CONFIG_MAX_MTU + PORT_MACSEC_BYTES
			: RTE_MAX(port_longest_frame(config), (uint32_t)RTE_ETHER_MAX_LEN);

	return RTE_ALIGN_CEIL(longest + PORT_TAILROOM, NIC_BUFFER_UNIT) - PORT_TAILROOM;
}

static uint16_t data_room(const struct port_config *config)
{
	return RTE_PKTMBUF_HEADROOM + port_frame_room(config) + PORT_TAILROOM;
}

/* The other kinds copy frames in and out. */
static bool queues_hold_mbufs(const struct port_config *config)
{
	return config->kind == PORT_PCI || config->kind == PORT_VDEV || config->kind == PORT_TAP;
}

static unsigned int frame_count(const struct port_config *config)
{
	/* Only MKPDUs come from the pool of a file port without input. */
	if (config->kind == PORT_PCAP && !config->pcap_in)
		return cached_frames;
	return PORT_FRAMES_IN_FLIGHT + cached_frames + queued_frames +
	       (queues_hold_mbufs(config) ? 2 * PORT_DESCRIPTORS : 0);
}

/* An upper bound: a port meets no more ports than it has links, nor than the other side has. */
static unsigned int most_queues_fed_by_a_port(const struct config *config)
{
	unsigned int most = 0;

	for (size_t port = 0; port < config->port_count; port++) {
		unsigned int links = 0;
		unsigned int queues = 0;

		for (size_t i = 0; i < config->link_count; i++)
			links += config->links[i].clear.port == port ||
				 config->links[i].secure.port == port;
		for (size_t i = 0; i < config->port_count; i++)
			queues += config->ports[i].secure != config->ports[port].secure &&
				  (queues_hold_mbufs(&config->ports[i]) ||
				   config->ports[i].kind == PORT_MEMORY);
		most = RTE_MAX(most, RTE_MIN(links, queues));
	}
	return most;
}

size_t port_pools_plan(const struct config *config)
{
	size_t threads = RTE_MAX(config->worker_count, (size_t)1) + 1;
	size_t bytes = 0;

	cached_frames = threads * 2 * CACHE_FRAMES;
	queued_frames = most_queues_fed_by_a_port(config) * PORT_DESCRIPTORS;
	for (size_t i = 0; i < config->port_count; i++) {
		const struct port_config *port = &config->ports[i];
		size_t frames = frame_count(port) + (port->kind == PORT_XDP ? PORT_XDP_FRAMES : 0);
		size_t object = sizeof(struct rte_mbuf) + data_room(port) + 8 * RTE_CACHE_LINE_SIZE;

		bytes += POOL_HEADER_BYTES + frames * RTE_ALIGN_CEIL(object, PAGE_BYTES);
	}
	return bytes;
}

/*
 * Without hugepages DPDK would start each mbuf on a page of its own, which wastes half of the
 * memory and puts every frame's header in the same cache set. No device needs that of us.
 */
static unsigned int pool_flags(const struct port_config *config)
{
	return rte_eal_has_hugepages() || config->kind == PORT_VDEV ? 0
								    : RTE_MEMPOOL_F_NO_IOVA_CONTIG;
}

bool port_pool_create(struct port *port, const struct port_config *config, int socket,
		      struct fault *fault)
{
	static unsigned int serial;
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = data_room(config)};
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "port%u", serial++);
	port->pool = rte_mempool_create(name, frame_count(config),
					sizeof(struct rte_mbuf) + data_room(config), CACHE_FRAMES,
					sizeof(layout), rte_pktmbuf_pool_init, &layout,
					rte_pktmbuf_init, NULL, socket, pool_flags(config));
	if (port->pool)
		return true;
	if (rte_errno == ENOMEM && rte_eal_has_hugepages() && socket != SOCKET_ID_ANY)
		return fault_set(
			fault,
			"%s: NUMA node %d has too few free hugepages; reserve more, as with: "
			"dpdk-hugepages.py --node %d --pagesize 2M --reserve 512M",
			config->name, socket, socket);
	return fault_set(fault, "%s: cannot allocate %u buffers: %s%s", config->name,
			 frame_count(config), rte_strerror(rte_errno),
			 rte_errno == EINVAL ? "; is DPDK's mempool_ring driver installed?" : "");
}
