#include "src/dataplane/port/vdev.h"

#include <dlfcn.h>
#include <linux/if_tun.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <rte_dev.h>
#include <rte_malloc.h>

#include "src/common/log.h"
#include "src/dataplane/port/pool_memory.h"

enum {
	/* AF_XDP keeps a frame within one page, which also holds the mbuf and its headroom. */
	XDP_PAGE_BYTES = 4096,
	XDP_DATA_ROOM = XDP_PAGE_BYTES - RTE_CACHE_LINE_SIZE - sizeof(struct rte_mbuf),
	XDP_KERNEL_HEADROOM = 256,
	XDP_MTU = XDP_DATA_ROOM - RTE_PKTMBUF_HEADROOM - XDP_KERNEL_HEADROOM - RTE_ETHER_HDR_LEN -
		  VLAN_TAG_BYTES,
	DEFAULT_BUFFER_MTU = 1960, /* What fits in the 2 KB buffers of memif and af_packet. */
};

static bool plug(struct ethdev_port *ethdev, const char *arguments, const char *advice,
		 struct fault *fault)
{
	return rte_eal_hotplug_add("vdev", ethdev->device_name, arguments) == 0 ||
	       fault_set(fault, "%s: DPDK cannot make the device; %s", ethdev->port.name, advice);
}

static void name_device(struct ethdev_port *ethdev, const char *driver)
{
	static unsigned int serial;

	if (!ethdev->device_name[0])
		snprintf(ethdev->device_name, sizeof(ethdev->device_name), "%s_macsecd%u", driver,
			 serial++);
}

static int print_only_warnings(int level, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

static int print_only_warnings(int level, const char *format, va_list arguments)
{
	return level == 0 ? vfprintf(stderr, format, arguments) : 0;
}

/* The driver's libraries chatter on standard error. They are loaded only if the driver is. */
static void quieten(const char *library, const char *set_print_name)
{
	void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
	void *(*set_print)(int (*)(int, const char *, va_list));

	if (!handle)
		return;
	set_print = dlsym(handle, set_print_name);
	if (set_print)
		set_print(print_only_warnings);
	dlclose(handle);
}

static bool create_xdp(struct ethdev_port *ethdev, struct fault *fault)
{
	struct netdev *netdev = &ethdev->netdev;
	char arguments[64];

	if (!netdev->name[0] &&
	    !netdev_open(netdev, ethdev->config.device, ethdev->config.secure, fault))
		return false;
	if (netdev_receive_queues(netdev) > 1)
		log_warning("%s reads only the first of its queues; leave it one with: "
			    "ethtool -L %s combined 1",
			    ethdev->port.name, netdev->name);
	quieten("libbpf.so.1", "libbpf_set_print");
	quieten("libxdp.so.1", "libxdp_set_print");
	name_device(ethdev, "net_af_xdp");
	snprintf(arguments, sizeof(arguments), "iface=%s", netdev->name);
	return plug(ethdev, arguments, "it needs root, and DPDK's net_af_xdp driver", fault);
}

static bool create_tap(struct ethdev_port *ethdev, struct fault *fault)
{
	char arguments[64];

	/* The driver is woken by real-time signals, and the kernel sends this if too many queue. */
	signal(SIGIO, SIG_IGN);
	name_device(ethdev, "net_tap");
	snprintf(arguments, sizeof(arguments), "iface=%s", ethdev->config.device);
	return plug(ethdev, arguments,
		    "it needs CAP_NET_ADMIN, /dev/net/tun, DPDK's net_tap driver and a free name",
		    fault);
}

static bool create_raw(struct ethdev_port *ethdev, struct fault *fault)
{
	const char *text = ethdev->config.device;
	size_t name_bytes = strcspn(text, ",");

	snprintf(ethdev->device_name, sizeof(ethdev->device_name), "%.*s", (int)name_bytes, text);
	return plug(ethdev, text + name_bytes + (text[name_bytes] == ','),
		    "check its arguments, and that its driver is installed", fault);
}

bool vdev_create(struct ethdev_port *ethdev, struct fault *fault)
{
	switch (ethdev->config.kind) {
	case PORT_XDP:
		return create_xdp(ethdev, fault);
	case PORT_TAP:
		return create_tap(ethdev, fault);
	default:
		return create_raw(ethdev, fault);
	}
}

/*
 * The driver takes a pool to have no gaps, and frames in mbufs beyond where it then ends vanish.
 * So each mbuf fills one page exactly.
 */
static struct rte_mempool *create_xdp_pool(const char *name)
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = XDP_DATA_ROOM};
	size_t bytes = (size_t)PORT_XDP_FRAMES * XDP_PAGE_BYTES;
	struct rte_mempool *pool = rte_mempool_create_empty(
		name, PORT_XDP_FRAMES, sizeof(struct rte_mbuf) + XDP_DATA_ROOM, 0, sizeof(layout),
		SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_SPREAD | RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	void *pages = rte_malloc(NULL, bytes, XDP_PAGE_BYTES);

	if (!pool || !pages || rte_mempool_set_ops_byname(pool, "stack", NULL) != 0 ||
	    rte_mempool_populate_iova(pool, pages, RTE_BAD_IOVA, bytes, pool_memory_free_in_eal,
				      pages) <= 0) {
		rte_mempool_free(pool);
		rte_free(pages);
		return NULL;
	}
	rte_pktmbuf_pool_init(pool, &layout);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

/*
 * Closing an AF_XDP device does not give back the mbufs in its rings. So each such device has a
 * pool that goes with it, and frames are copied out of that.
 */
struct rte_mempool *vdev_receive_pool(struct ethdev_port *ethdev)
{
	char name[RTE_MEMPOOL_NAMESIZE];

	if (ethdev->config.kind != PORT_XDP)
		return ethdev->port.pool;
	snprintf(name, sizeof(name), "xdp%u", ethdev->id);
	ethdev->device_pool = create_xdp_pool(name);
	return ethdev->device_pool;
}

static bool is_driver(const struct ethdev_port *ethdev, const char *driver)
{
	return strncmp(ethdev->device_name, driver, strlen(driver)) == 0;
}

/* Some drivers admit to MTU 1500, and carry whatever their buffers hold. */
uint32_t vdev_mtu(const struct ethdev_port *ethdev, uint32_t configured)
{
	switch (ethdev->config.kind) {
	case PORT_XDP:
		return RTE_MIN(configured, (uint32_t)XDP_MTU);
	case PORT_VDEV:
		return is_driver(ethdev, "net_memif") || is_driver(ethdev, "net_af_packet")
			       ? DEFAULT_BUFFER_MTU
			       : configured;
	default:
		return configured;
	}
}

bool vdev_started(struct ethdev_port *ethdev, struct fault *fault)
{
	if (ethdev->config.kind == PORT_TAP)
		ethdev->port.wait_fd = rte_eth_dev_rx_intr_ctl_q_get_fd(ethdev->id, 0);
	if (!ethdev_find_netdev(ethdev, fault))
		return false;
	if (ethdev_has_netdev(ethdev))
		netdev_refresh(&ethdev->netdev);
	ethdev->attached_index = ethdev->netdev.state.index;
	return true;
}

bool vdev_is_lost(const struct ethdev_port *ethdev)
{
	/* A tap's name is no guide: it goes on working in another network namespace. */
	if (ethdev->config.kind == PORT_TAP)
		return ioctl(ethdev->port.wait_fd, TUNGETIFF, &(struct ifreq){0}) != 0 &&
		       errno == EBADFD;
	return ethdev->netdev.state.index != ethdev->attached_index;
}

bool vdev_may_return(const struct ethdev_port *ethdev)
{
	return ethdev->config.kind == PORT_TAP || !ethdev_has_netdev(ethdev) ||
	       ethdev->netdev.state.up;
}

bool vdev_set_tap_carrier(const struct ethdev_port *ethdev, bool up)
{
	return ioctl(ethdev->port.wait_fd, TUNSETCARRIER, &(int){up}) == 0;
}

void vdev_destroy(struct ethdev_port *ethdev)
{
	rte_eal_hotplug_remove("vdev", ethdev->device_name);
	rte_mempool_free(ethdev->device_pool);
	ethdev->device_pool = NULL;
}
