#include "src/dataplane/port/ethdev.h"

#include <pthread.h>
#include <stdlib.h>

#include <rte_errno.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/gso.h"
#include "src/dataplane/port/pci.h"
#include "src/dataplane/port/pool.h"

enum {
	RETRY_MS = 2000
};

/* EAL cannot add or remove two devices at once, as a reload and a port's recovery might ask. */
static pthread_mutex_t hotplug = PTHREAD_MUTEX_INITIALIZER;

static bool has_netdev(const struct ethdev_port *ethdev)
{
	return ethdev->netdev.name[0];
}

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

static unsigned int ethdev_receive(struct port *port, struct rte_mbuf **mbufs)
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

static struct port_sent ethdev_transmit(struct port *port, struct rte_mbuf **mbufs,
					unsigned int count)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;

	if (!gate_enter(&ethdev->tx_gate))
		return (struct port_sent){0};
	count = rte_eth_tx_burst(ethdev->id, 0, mbufs, count);
	port_count(&ethdev->port.counts.tx_frames, count);
	gate_leave(&ethdev->tx_gate);
	return (struct port_sent){.count = count};
}

static bool succeeded(const struct ethdev_port *ethdev, int result, const char *step,
		      struct fault *fault)
{
	return result == 0 || fault_set(fault, "%s: cannot %s: %s", ethdev->port.name, step,
					rte_strerror(-result));
}

/* As ethdev reckons it: what a device's longest frame holds beyond its MTU. */
static uint32_t largest_mtu(const struct rte_eth_dev_info *info)
{
	if (info->max_mtu != UINT16_MAX && info->max_rx_pktlen > info->max_mtu)
		return info->max_mtu;
	return RTE_MIN(info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN,
		       (uint32_t)info->max_mtu);
}

/* Tags count towards the MTU that we ask for, since not every NIC allows for them. */
static bool configure(struct ethdev_port *ethdev, struct fault *fault)
{
	uint32_t wanted = port_longest_frame(&ethdev->config) - RTE_ETHER_HDR_LEN;
	struct rte_eth_conf settings = {.intr_conf.rxq = ethdev->config.kind == PORT_TAP};
	struct rte_eth_dev_info info;

	if (!succeeded(ethdev, rte_eth_dev_info_get(ethdev->id, &info), "query the device", fault))
		return false;
	/* A tap's MTU here is only a bound on what it sends, so leave room for a reload. */
	if (ethdev->config.kind == PORT_TAP)
		wanted = ethdev->frame_room - RTE_ETHER_HDR_LEN;
	settings.rxmode.mtu = RTE_MIN(RTE_MAX(wanted, (uint32_t)RTE_ETHER_MTU), largest_mtu(&info));
	ethdev->device_mtu = vdev_mtu(ethdev, settings.rxmode.mtu);
	return succeeded(ethdev, rte_eth_dev_configure(ethdev->id, 1, 1, &settings),
			 "configure the device", fault);
}

static bool set_up_queues(struct ethdev_port *ethdev, struct fault *fault)
{
	int socket = rte_eth_dev_socket_id(ethdev->id);
	uint16_t rx_count = PORT_DESCRIPTORS;
	uint16_t tx_count = PORT_DESCRIPTORS;
	struct rte_mempool *pool;

	if (!ethdev->port.pool &&
	    !port_pool_create(&ethdev->port, &ethdev->config,
			      rte_eal_has_hugepages() ? socket : SOCKET_ID_ANY, fault))
		return false;
	pool = vdev_receive_pool(ethdev);
	return succeeded(ethdev, pool ? 0 : -ENOMEM, "allocate buffers", fault) &&
	       succeeded(ethdev, rte_eth_dev_adjust_nb_rx_tx_desc(ethdev->id, &rx_count, &tx_count),
			 "size the queues", fault) &&
	       succeeded(ethdev,
			 rte_eth_rx_queue_setup(ethdev->id, 0, rx_count, socket, NULL, pool),
			 "set up the receive queue", fault) &&
	       succeeded(ethdev, rte_eth_tx_queue_setup(ethdev->id, 0, tx_count, socket, NULL),
			 "set up the transmit queue", fault);
}

static bool start(struct ethdev_port *ethdev, struct fault *fault)
{
	if (!succeeded(ethdev, rte_eth_dev_start(ethdev->id), "start the device", fault))
		return false;
	if (rte_eth_promiscuous_enable(ethdev->id) != 0 && ethdev->config.kind == PORT_PCI)
		log_warning("%s refuses promiscuous mode, so frames for other stations are lost; "
			    "trust a virtual function with: ip link set PARENT vf N trust on",
			    ethdev->port.name);
	return ethdev->config.kind == PORT_PCI || vdev_started(ethdev, fault);
}

/* By name and never by number: a port that took another's place would leak plaintext. */
static bool find_device(struct ethdev_port *ethdev, struct fault *fault)
{
	struct pci_name name;

	if (ethdev->config.kind != PORT_PCI) {
		if (!vdev_create(ethdev, fault))
			return false;
	} else if (eal_pci_name(ethdev->config.device, &name)) {
		snprintf(ethdev->device_name, sizeof(ethdev->device_name), "%s", name.text);
	}
	ethdev->attached = rte_eth_dev_get_port_by_name(ethdev->device_name, &ethdev->id) == 0;
	return ethdev->attached ||
	       fault_set(fault,
			 "%s: DPDK has no such Ethernet port; check that its driver is installed "
			 "(librte-net-*), and for vfio-pci that the IOMMU is on and that this user "
			 "may open /dev/vfio",
			 ethdev->port.name);
}

static void add_growth(uint64_t *total, uint64_t before, uint64_t now)
{
	*total += now >= before ? now - before : now;
}

static void read_counters(struct ethdev_port *ethdev)
{
	struct rte_eth_stats now;

	if (!ethdev->attached || rte_eth_stats_get(ethdev->id, &now) != 0)
		return;
	add_growth(&ethdev->total.imissed, ethdev->seen.imissed, now.imissed);
	add_growth(&ethdev->total.ierrors, ethdev->seen.ierrors, now.ierrors);
	add_growth(&ethdev->total.rx_nombuf, ethdev->seen.rx_nombuf, now.rx_nombuf);
	/* These two count the frames that they did not take, which the link has counted. */
	if (ethdev->config.kind != PORT_TAP && ethdev->config.kind != PORT_XDP)
		add_growth(&ethdev->total.oerrors, ethdev->seen.oerrors, now.oerrors);
	ethdev->seen = now;
}

static void remove_device(struct ethdev_port *ethdev)
{
	if (!ethdev->attached)
		return;
	ethdev->port.wait_fd = -1;
	gate_close(&ethdev->rx_gate);
	gate_close(&ethdev->tx_gate);
	rte_eth_dev_stop(ethdev->id);
	rte_eth_dev_close(ethdev->id);
	if (ethdev->config.kind != PORT_PCI)
		vdev_destroy(ethdev);
	ethdev->attached = false;
	ethdev->seen = (struct rte_eth_stats){0};
}

static bool add_device(struct ethdev_port *ethdev, struct fault *fault)
{
	if (!find_device(ethdev, fault) || !configure(ethdev, fault) ||
	    !set_up_queues(ethdev, fault))
		goto fail;
	/* A device that is made again keeps the address that neighbours and the SCI know. */
	if (rte_is_zero_ether_addr(&ethdev->address))
		rte_eth_macaddr_get(ethdev->id, &ethdev->address);
	else if (ethdev->config.kind == PORT_TAP)
		rte_eth_dev_default_mac_addr_set(ethdev->id, &ethdev->address);
	if (!start(ethdev, fault))
		goto fail;
	gate_open(&ethdev->rx_gate);
	gate_open(&ethdev->tx_gate);
	return true;
fail:
	remove_device(ethdev);
	return false;
}

static bool attach(struct ethdev_port *ethdev, struct fault *fault)
{
	pthread_mutex_lock(&hotplug);

	bool attached = add_device(ethdev, fault);

	pthread_mutex_unlock(&hotplug);
	return attached;
}

static void detach(struct ethdev_port *ethdev)
{
	pthread_mutex_lock(&hotplug);
	remove_device(ethdev);
	pthread_mutex_unlock(&hotplug);
}

static bool link_is_up(const struct ethdev_port *ethdev)
{
	struct rte_eth_link link;

	if (!ethdev->attached || ethdev->held_down)
		return false;
	/* A tap that has left for another namespace is out of sight, and works. */
	if (has_netdev(ethdev))
		return ethdev->netdev.state.index != ethdev->attached_index ||
		       ethdev->netdev.state.carrier;
	return rte_eth_link_get_nowait(ethdev->id, &link) == 0 && link.link_status;
}

static void recover_device(struct ethdev_port *ethdev)
{
	struct fault fault;

	if (ethdev->attached && vdev_is_lost(ethdev)) {
		log_warning("%s is gone; waiting for it to return", ethdev->port.name);
		detach(ethdev);
	}
	if (ethdev->attached || ethdev->held_down || clock_ms() < ethdev->next_attempt_ms ||
	    !vdev_may_return(ethdev))
		return;
	if (attach(ethdev, &fault)) {
		log_info("%s is back", ethdev->port.name);
	} else {
		log_warning("%s; trying again", fault.text);
		ethdev->next_attempt_ms = clock_ms() + RETRY_MS;
	}
}

static void follow_mtu(struct ethdev_port *ethdev)
{
	uint32_t mtu = ethdev->device_mtu;

	/* What goes into a tap is received by the kernel, which takes any length. */
	if (ethdev->shares_netdev)
		mtu = RTE_MIN(mtu, ethdev->netdev.state.mtu);
	ethdev->port.max_frame_bytes = RTE_ETHER_HDR_LEN + mtu;
}

static void log_hazards(struct ethdev_port *ethdev)
{
	/* A tap is there for the host to talk through. */
	if (ethdev->shares_netdev)
		netdev_audit(&ethdev->netdev, ethdev->port.name);
	if (ethdev->saw_unfinished && !ethdev->logged_unfinished) {
		log_warning("%s receives frames with unfinished checksums, which the far host will "
			    "drop; fix it at the sender's end of the veth with: "
			    "ethtool -K PEER tx off txvlan off tx-vlan-stag-hw-insert off",
			    ethdev->port.name);
		ethdev->logged_unfinished = true;
	}
}

static void ethdev_refresh(struct port *port, struct port_status *found)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;

	if (has_netdev(ethdev))
		netdev_refresh(&ethdev->netdev);
	read_counters(ethdev);
	if (ethdev->config.kind != PORT_PCI)
		recover_device(ethdev);
	follow_mtu(ethdev);
	log_hazards(ethdev);

	found->carrier = link_is_up(ethdev);
	memcpy(found->address, &ethdev->address, sizeof(found->address));
	found->rx_missed = ethdev->total.imissed;
	found->rx_no_buffer = ethdev->total.rx_nombuf;
	found->rx_errors = ethdev->total.ierrors;
	found->tx_errors = ethdev->total.oerrors;
}

static bool ethdev_set_link(struct port *port, bool up)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;
	bool done;

	if (up == !ethdev->held_down)
		return true;
	if (ethdev->config.kind == PORT_TAP)
		done = vdev_set_tap_carrier(ethdev, up);
	else if (has_netdev(ethdev))
		done = netdev_set_link(&ethdev->netdev, up);
	else
		done = (up ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(ethdev->id) == 0;
	if (done)
		ethdev->held_down = !up;
	return done;
}

static bool ethdev_close(struct port *port)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;

	netdev_close(&ethdev->netdev);
	detach(ethdev);
	free(ethdev->config.device);
	port_free(port);
	return true;
}

static uint32_t untagged_mtu(const struct port_config *config)
{
	return config->clear_mtu + (config->secure ? PORT_MACSEC_BYTES : 0);
}

/* A device takes a new MTU or new buffers only while it is stopped, which would lose frames. */
static bool ethdev_can_grow(const struct port *port, const struct port_config *config)
{
	const struct ethdev_port *ethdev = (const struct ethdev_port *)port;
	/* A tap is at its limit already, so a restart would make no more room for tags. */
	uint32_t needed = config->kind == PORT_TAP ? untagged_mtu(config)
						   : port_longest_frame(config) - RTE_ETHER_HDR_LEN;

	return needed <= ethdev->device_mtu &&
	       port_longest_frame(config) <= port_pool_room(port->pool);
}

static bool ethdev_grow(struct port *port, const struct port_config *config, struct fault *fault)
{
	struct ethdev_port *ethdev = (struct ethdev_port *)port;

	(void)fault;
	if (ethdev->frame_room < port_longest_frame(config))
		ethdev->frame_room = port_longest_frame(config);
	return true;
}

static void name_limit(const struct ethdev_port *ethdev)
{
	uint32_t needed = untagged_mtu(&ethdev->config);

	if (ethdev->device_mtu < needed)
		log_warning(
			"%s is limited to MTU %u, and needs %u; lower the link's mtu, or use an "
			"iface port",
			ethdev->port.name, ethdev->device_mtu, needed);
}

struct port *port_ethdev_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = ethdev_receive,
		.transmit = ethdev_transmit,
		.refresh = ethdev_refresh,
		.set_link = ethdev_set_link,
		.can_grow = ethdev_can_grow,
		.grow = ethdev_grow,
		.close = ethdev_close,
	};
	struct ethdev_port *ethdev = port_create(sizeof(*ethdev), &driver, config, fault);

	if (!ethdev)
		return NULL;
	ethdev->config = *config;
	ethdev->config.name = ethdev->port.name;
	ethdev->config.device = strdup(config->device);
	/* Some drivers cut a long frame to their buffer's size, and pass it on as if whole. */
	ethdev->frame_room =
		config->kind == PORT_VDEV ? port_longest_frame(config) : port_frame_room(config);
	if (!ethdev->config.device) {
		fault_set(fault, "out of memory");
	} else if (attach(ethdev, fault)) {
		ethdev->shares_netdev = has_netdev(ethdev) && config->kind != PORT_TAP;
		ethdev->port.dot1q_bytes = ethdev->shares_netdev ? VLAN_TAG_BYTES : 0;
		name_limit(ethdev);
		return &ethdev->port;
	}
	ethdev_close(&ethdev->port);
	return NULL;
}
