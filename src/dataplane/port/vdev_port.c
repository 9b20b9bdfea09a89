/* An xdp, tap or vdev port: a virtual device of DPDK's, which is made again when it is lost. */
#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/vdev.h"

struct vdev_port {
	struct ethdev_port ethdev;

	/* Only for the thread that refreshes. */
	bool attached;
	bool logged_unfinished;
	uint64_t next_attempt_ms;
	uint64_t next_counters_ms;
};

/* By name and never by number: a port that took another's place would leak plaintext. */
static bool make_device(struct vdev_port *vdev, struct fault *fault)
{
	struct ethdev_port *ethdev = &vdev->ethdev;

	if (!vdev_create(ethdev, fault))
		return false;
	vdev->attached = rte_eth_dev_get_port_by_name(ethdev->device_name, &ethdev->id) == 0;
	return vdev->attached ||
	       fault_set(fault,
			 "%s: DPDK has no such Ethernet port; check that its driver is installed "
			 "(librte-net-*)",
			 ethdev->port.name);
}

static void remove_device(struct vdev_port *vdev)
{
	struct ethdev_port *ethdev = &vdev->ethdev;

	if (!vdev->attached)
		return;
	ethdev->port.wait_fd = -1;
	ethdev_stop(ethdev);
	rte_eth_dev_close(ethdev->id);
	vdev_destroy(ethdev);
	vdev->attached = false;
	ethdev->counters.seen = (struct rte_eth_stats){0};
}

static bool add_device(struct vdev_port *vdev, struct fault *fault)
{
	struct ethdev_port *ethdev = &vdev->ethdev;

	if (!make_device(vdev, fault) || !ethdev_configure(ethdev, fault))
		goto fail;
	/* A device that is made again keeps the address that neighbours and the SCI know. */
	if (rte_is_zero_ether_addr(&ethdev->address))
		rte_eth_macaddr_get(ethdev->id, &ethdev->address);
	else if (ethdev->config.kind == PORT_TAP)
		rte_eth_dev_default_mac_addr_set(ethdev->id, &ethdev->address);
	if (!ethdev_start(ethdev, fault))
		goto fail;
	rte_eth_promiscuous_enable(ethdev->id); /* A driver that refuses has no filter. */
	if (!vdev_started(ethdev, fault))
		goto fail;
	ethdev_admit_workers(ethdev);
	return true;
fail:
	remove_device(vdev);
	return false;
}

static bool attach(struct vdev_port *vdev, struct fault *fault)
{
	pthread_mutex_lock(&ethdev_hotplug_lock);

	bool attached = add_device(vdev, fault);

	pthread_mutex_unlock(&ethdev_hotplug_lock);
	return attached;
}

static void detach(struct vdev_port *vdev)
{
	pthread_mutex_lock(&ethdev_hotplug_lock);
	remove_device(vdev);
	pthread_mutex_unlock(&ethdev_hotplug_lock);
}

static bool link_is_up(const struct ethdev_port *ethdev)
{
	struct rte_eth_link link;

	/* A tap that has left for another namespace is out of sight, and works. */
	if (ethdev_has_netdev(ethdev))
		return ethdev->netdev.state.index != ethdev->attached_index ||
		       ethdev->netdev.state.carrier;
	return rte_eth_link_get_nowait(ethdev->id, &link) == 0 && link.link_status;
}

/* The refreshes of a stopping daemon give its last counts, so those must be fresh. */
static void follow_counters(struct vdev_port *vdev)
{
	const uint64_t now_ms = clock_ms();

	if (!vdev->attached || (now_ms < vdev->next_counters_ms && !vdev->ethdev.port.stopping))
		return;
	/* On the clock's own grid, as refreshes are, or every other one would come too early. */
	vdev->next_counters_ms = (now_ms / ETHDEV_COUNTERS_MS + 1) * ETHDEV_COUNTERS_MS;
	ethdev_read_counters(&vdev->ethdev);
}

static void recover_device(struct vdev_port *vdev)
{
	struct ethdev_port *ethdev = &vdev->ethdev;
	struct fault fault;

	if (vdev->attached && vdev_is_lost(ethdev)) {
		log_warning("%s is gone; waiting for it to return", ethdev->port.name);
		ethdev_read_counters(ethdev);
		detach(vdev);
	}
	if (vdev->attached || ethdev->held_down || clock_ms() < vdev->next_attempt_ms ||
	    !vdev_may_return(ethdev))
		return;
	if (attach(vdev, &fault)) {
		log_info("%s is back", ethdev->port.name);
	} else {
		log_warning("%s; trying again", fault.text);
		vdev->next_attempt_ms = clock_ms() + ETHDEV_RETRY_MS;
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

static void log_hazards(struct vdev_port *vdev)
{
	struct ethdev_port *ethdev = &vdev->ethdev;

	/* A tap is there for the host to talk through. */
	if (ethdev->shares_netdev)
		netdev_audit(&ethdev->netdev, ethdev->port.name);
	if (ethdev->saw_unfinished && !vdev->logged_unfinished) {
		log_warning("%s receives frames with unfinished checksums, which the far host will "
			    "drop; fix it at the sender's end of the veth with: "
			    "ethtool -K PEER tx off txvlan off tx-vlan-stag-hw-insert off",
			    ethdev->port.name);
		vdev->logged_unfinished = true;
	}
}

static void vdev_refresh(struct port *port, struct port_status *found)
{
	struct vdev_port *vdev = (struct vdev_port *)port;
	struct ethdev_port *ethdev = &vdev->ethdev;

	if (ethdev_has_netdev(ethdev))
		netdev_refresh(&ethdev->netdev);
	follow_counters(vdev);
	recover_device(vdev);
	follow_mtu(ethdev);
	log_hazards(vdev);

	found->carrier = vdev->attached && !ethdev->held_down && link_is_up(ethdev);
	ethdev_report(ethdev, found);
}

static bool vdev_set_link(struct port *port, bool up)
{
	struct vdev_port *vdev = (struct vdev_port *)port;
	struct ethdev_port *ethdev = &vdev->ethdev;
	bool done;

	if (up == !ethdev->held_down)
		return true;
	if (ethdev->config.kind == PORT_TAP)
		done = !vdev->attached || vdev_set_tap_carrier(ethdev, up);
	else if (ethdev_has_netdev(ethdev))
		done = netdev_set_link(&ethdev->netdev, up);
	else
		done = (up ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(ethdev->id) == 0;
	if (done)
		ethdev->held_down = !up;
	return done;
}

static bool vdev_close(struct port *port)
{
	struct vdev_port *vdev = (struct vdev_port *)port;

	netdev_close(&vdev->ethdev.netdev);
	detach(vdev);
	ethdev_free(&vdev->ethdev);
	return true;
}

struct port *port_vdev_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = ethdev_receive,
		.transmit = ethdev_transmit,
		.refresh = vdev_refresh,
		.set_link = vdev_set_link,
		.can_grow = ethdev_can_grow,
		.grow = ethdev_grow,
		.close = vdev_close,
	};
	struct vdev_port *vdev = ethdev_create(sizeof(*vdev), &driver, config, fault);

	if (!vdev)
		return NULL;

	struct ethdev_port *ethdev = &vdev->ethdev;

	if (!attach(vdev, fault)) {
		vdev_close(&ethdev->port);
		return NULL;
	}
	ethdev->shares_netdev = ethdev_has_netdev(ethdev) && config->kind != PORT_TAP;
	ethdev->port.dot1q_bytes = ethdev->shares_netdev ? VLAN_TAG_BYTES : 0;
	ethdev_warn_of_mtu(ethdev);
	return &ethdev->port;
}
