#include "src/dataplane/port/pool.h"

#include <pthread.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ether.h>

#include "src/common/clock.h"
#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pool_memory.h"

enum {
	/* Those that select a link, and two of the LAN's own. */
	MOST_TAG_BYTES = (CONFIG_MAX_VLANS + 2) * VLAN_TAG_BYTES,
	/* NICs count their buffers in these units, and round down. */
	NIC_BUFFER_UNIT = 1024,
	CACHE_FRAMES = 128,
	LONGEST_BACKLOG = 2048, /* More frames would leave the core's cache while they wait. */
	PAGE_BYTES = 4096,
	POOL_HEADER_BYTES = 2 << 20,
	SETTLE_MS = 100,
};

/* What each pool holds in its private area. */
struct pool_private {
	struct rte_pktmbuf_pool_private layout; /* First, where DPDK looks for it. */
	/* While its port is open, the pool that it replaced. Then, the next retired pool. */
	struct rte_mempool *next;
	uint64_t whole_since_ms; /* 0 until it is retired and found whole. */
};

/* Fixed at start, as are the workers and the ports whose queues keep mbufs. */
static struct {
	unsigned int frames_with_threads; /* In the workers' hands, and in threads' caches. */
	unsigned int cached_frames;
	unsigned int queues[2];  /* Transmit queues that keep mbufs: clear ones, and secure ones. */
	unsigned int queues_fed; /* The most of those that one port sends to. */
	unsigned int longest_queue[2]; /* In descriptors, on each side. */
	bool outside_eal;
} plan;

static pthread_mutex_t retired_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rte_mempool *retired;

uint32_t port_longest_frame(const struct port_config *config)
{
	return RTE_ETHER_HDR_LEN + MOST_TAG_BYTES + config->clear_mtu +
	       (config->secure ? PORT_MACSEC_BYTES : 0);
}

uint32_t port_frame_room(const struct port_config *config)
{
	/*
	 * A file has no MTU: its long frames go on to the link, which counts them. A peer sizes its
	 * MPPDUs by its own view of the carrier.
	 */
	uint32_t longest =
		config->kind == PORT_PCAP || config->takes_any_mppdu
			? RTE_ETHER_HDR_LEN + MOST_TAG_BYTES + CONFIG_MAX_MTU + PORT_MACSEC_BYTES
			: RTE_MAX(port_longest_frame(config), (uint32_t)RTE_ETHER_MAX_LEN);

	return RTE_ALIGN_CEIL(longest + PORT_TAILROOM, NIC_BUFFER_UNIT) - PORT_TAILROOM;
}

unsigned int port_backlog_frames(const struct port_config *config)
{
	const size_t wanted = config->link_count * MACSEC_BURST_MAX / 2;

	return RTE_MIN(RTE_MAX(wanted, (size_t)PORT_LEAST_BACKLOG), (size_t)LONGEST_BACKLOG);
}

static uint16_t data_room(const struct port_config *config)
{
	return RTE_PKTMBUF_HEADROOM + port_frame_room(config) + PORT_TAILROOM;
}

/* The other kinds are done with an mbuf when transmit() returns. */
static bool keeps_sent_mbufs(enum port_kind kind)
{
	return kind == PORT_PCI || kind == PORT_VDEV || kind == PORT_MEMORY;
}

static unsigned int frame_count(const struct port_config *config)
{
	/* Only MKPDUs come from the pool of a file port without input. */
	if (config->kind == PORT_PCAP && !config->pcap_in)
		return plan.cached_frames;

	/* A port that reloads can make may be linked to any port of the other side. */
	unsigned int queues =
		port_opens_later(config->kind) ? plan.queues[!config->secure] : plan.queues_fed;
	unsigned int in_queues = queues * plan.longest_queue[!config->secure];

	if (port_is_ethdev(config->kind) && config->kind != PORT_XDP)
		in_queues += port_rx_descriptors(config) + port_tx_descriptors(config);
	return plan.frames_with_threads + port_backlog_frames(config) - PORT_LEAST_BACKLOG +
	       in_queues;
}

/* An upper bound: a port meets no more queues than it has links to them, nor than there are. */
static unsigned int queues_fed_by(const struct config *site, size_t port)
{
	unsigned int links = 0;

	for (const struct link_config *link = site->links; link < site->links + site->link_count;
	     link++) {
		if (link->clear.port == port)
			links += keeps_sent_mbufs(site->ports[link->secure.port].kind);
		if (link->secure.port == port)
			links += keeps_sent_mbufs(site->ports[link->clear.port].kind);
	}
	return RTE_MIN(links, plan.queues[!site->ports[port].secure]);
}

/* Few ports come as far as counting, which is what keeps a large site's cost linear. */
static bool pool_depends_on_links(const struct port_config *config)
{
	return !port_opens_later(config->kind) && plan.queues[!config->secure] > plan.queues_fed &&
	       (config->kind != PORT_PCAP || config->pcap_in);
}

bool port_pool_can_feed(const struct config *site, size_t index)
{
	return !pool_depends_on_links(&site->ports[index]) ||
	       queues_fed_by(site, index) <= plan.queues_fed;
}

static size_t bytes_in_eal(const struct port_config *config)
{
	size_t frames = (plan.outside_eal ? 0 : frame_count(config)) +
			(config->kind == PORT_XDP ? PORT_XDP_FRAMES : 0);
	size_t object = sizeof(struct rte_mbuf) + data_room(config) + 8 * RTE_CACHE_LINE_SIZE;

	return frames ? POOL_HEADER_BYTES + frames * RTE_ALIGN_CEIL(object, PAGE_BYTES) : 0;
}

size_t port_pools_plan(const struct config *site, bool hugepages)
{
	unsigned int workers = RTE_MAX(site->worker_count, (size_t)1);
	size_t bytes = 0;

	memset(&plan, 0, sizeof(plan));
	plan.cached_frames = (workers + 1) * 2 * CACHE_FRAMES;
	plan.frames_with_threads = port_frames_in_flight(workers) + plan.cached_frames;
	plan.outside_eal = !hugepages;
	for (size_t i = 0; i < site->port_count; i++) {
		const struct port_config *port = &site->ports[i];

		if (keeps_sent_mbufs(port->kind)) {
			plan.queues[port->secure]++;
			plan.longest_queue[port->secure] = RTE_MAX(plan.longest_queue[port->secure],
								   port_tx_descriptors(port));
		}
		/* A driver such as virtio_user shares EAL's memory, and sends only from there. */
		plan.outside_eal &= port->kind != PORT_VDEV;
	}
	for (size_t i = 0; i < site->port_count; i++)
		if (pool_depends_on_links(&site->ports[i]))
			plan.queues_fed = RTE_MAX(plan.queues_fed, queues_fed_by(site, i));
	for (size_t i = 0; i < site->port_count; i++)
		bytes += bytes_in_eal(&site->ports[i]);
	return bytes;
}

/*
 * Without hugepages DPDK would start each mbuf on a page of its own, which wastes half of the
 * memory and puts every frame's header in the same cache set. Only AF_XDP needs that of us.
 */
static bool is_packed(const struct port_config *config)
{
	static const char xdp[] = "net_af_xdp";

	return !rte_eal_has_hugepages() &&
	       (config->kind != PORT_VDEV || (rte_eal_iova_mode() == RTE_IOVA_VA &&
					      strncmp(config->device, xdp, strlen(xdp)) != 0));
}

static int populate(struct rte_mempool *pool, const struct port_config *config)
{
	if (plan.outside_eal)
		return pool_memory_populate(pool);
	return is_packed(config) ? pool_memory_populate_in_eal(pool)
				 : rte_mempool_populate_default(pool);
}

static struct pool_private *private_of(struct rte_mempool *pool)
{
	return rte_mempool_get_priv(pool);
}

/* @return 0, or an errno. */
static int make_pool(const struct port_config *config, int socket, struct rte_mempool **made)
{
	static atomic_uint serial;
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = data_room(config)};
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;
	int result;

	if (plan.outside_eal && !pool_memory_heap(&socket))
		return ENOMEM;
	snprintf(name, sizeof(name), "port%u", serial++);
	pool = rte_mempool_create_empty(name, frame_count(config),
					sizeof(struct rte_mbuf) + data_room(config), CACHE_FRAMES,
					sizeof(struct pool_private), socket,
					is_packed(config) ? RTE_MEMPOOL_F_NO_IOVA_CONTIG : 0);
	if (!pool)
		return rte_errno;
	/* A stack hands out the mbufs that are still in a cache, where a ring goes round all. */
	result = rte_mempool_set_ops_byname(pool, "stack", NULL);
	if (result == 0)
		result = populate(pool, config);
	if (result < 0) {
		rte_mempool_free(pool);
		return -result;
	}
	*private_of(pool) = (struct pool_private){0};
	rte_pktmbuf_pool_init(pool, &layout);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	*made = pool;
	return 0;
}

static bool refuse(const struct port_config *config, int socket, int error, struct fault *fault)
{
	const char *advice = "";

	if (error == ENOSPC)
		return port_limits_refuse_memzones(config->name, fault);
	if (error == ENOMEM && rte_eal_has_hugepages() && socket != SOCKET_ID_ANY)
		return fault_set(
			fault,
			"%s: NUMA node %d has too few free hugepages; reserve more, as with: "
			"dpdk-hugepages.py --node %d --pagesize 2M --reserve 512M",
			config->name, socket, socket);
	if (error == EINVAL)
		advice = "; is DPDK's mempool_stack driver installed?";
	else if (error == ENOMEM && rte_eal_has_hugepages())
		advice = "; reserve more hugepages, in /sys/kernel/mm/hugepages";
	else if (error == ENOMEM && !plan.outside_eal)
		advice = "; with a vdev port, DPDK's memory is fixed at start, so restart macsecd";
	else if (error == ENOMEM)
		advice = "; add memory, or raise `ulimit -v`, or LimitAS under systemd";
	return fault_set(fault, "%s: cannot allocate %u buffers: %s%s", config->name,
			 frame_count(config), rte_strerror(error), advice);
}

bool port_pool_create(struct port *port, const struct port_config *config, int socket,
		      struct fault *fault)
{
	size_t bytes = (size_t)frame_count(config) * data_room(config);
	struct rte_mempool *pool = NULL;
	int error;

	if (!rte_eal_has_hugepages() && !port_limits_check_memory(config->name, bytes, fault))
		return false;
	error = make_pool(config, socket, &pool);
	if (!pool)
		return refuse(config, socket, error, fault);
	private_of(pool)->next = port->pool;
	port->pool = pool;
	return true;
}

bool port_pool_grow(struct port *port, const struct port_config *config, struct fault *fault)
{
	return port_frame_room(config) <= port_pool_room(port->pool) ||
	       port_pool_create(port, config, SOCKET_ID_ANY, fault);
}

void port_pool_retire(struct port *port)
{
	pthread_mutex_lock(&retired_lock);
	for (struct rte_mempool *pool = port->pool, *outgrown; pool; pool = outgrown) {
		outgrown = private_of(pool)->next;
		private_of(pool)->next = retired;
		retired = pool;
	}
	pthread_mutex_unlock(&retired_lock);
}

static bool is_whole(struct rte_mempool *pool)
{
	return rte_mempool_full(pool);
}

/*
 * A worker may be returning a retired pool's last mbufs, which another port's queue has let go. It
 * counts them before it has finished with the pool, and a count taken while it empties its cache is
 * too high. Either lasts a few instructions, so a pool must be whole at two looks, far apart.
 */
static bool has_stayed_whole(struct rte_mempool *pool)
{
	uint64_t *since_ms = &private_of(pool)->whole_since_ms;

	if (!is_whole(pool))
		*since_ms = 0;
	else if (*since_ms == 0)
		*since_ms = clock_ms();
	return *since_ms != 0 && clock_ms() - *since_ms >= SETTLE_MS;
}

/* A NULL @p may_go frees them all. */
static void free_retired(bool (*may_go)(struct rte_mempool *pool))
{
	pthread_mutex_lock(&retired_lock);
	for (struct rte_mempool **place = &retired, *pool; (pool = *place);) {
		if (may_go && !may_go(pool)) {
			place = &private_of(pool)->next;
			continue;
		}
		*place = private_of(pool)->next;
		rte_mempool_free(pool);
	}
	pthread_mutex_unlock(&retired_lock);
}

void port_pools_sweep(void)
{
	free_retired(has_stayed_whole);
}

void port_pools_free_whole(void)
{
	free_retired(is_whole);
}

void port_pools_end(void)
{
	free_retired(NULL);
	pool_memory_end();
}
