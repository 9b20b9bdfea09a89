#include "src/dataplane/port/netdev.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/addresses.h"

enum {
	AUDIT_INTERVAL_MS = 3000
};

enum hazard {
	HAZARD_IPV4 = 1 << 0,
	HAZARD_IPV6 = 1 << 1,
	HAZARD_ARP = 1 << 2,
	HAZARD_MASTER = 1 << 3,
	HAZARD_LRO = 1 << 4,
};

static bool leave_down;

static struct netdev_state parse_link(const struct nlmsghdr *message)
{
	const struct ifinfomsg *link = NLMSG_DATA(message);
	int left = (int)IFLA_PAYLOAD(message);
	struct netdev_state state = {
		.index = link->ifi_index,
		.ethernet = link->ifi_type == ARPHRD_ETHER,
		.up = link->ifi_flags & IFF_UP,
		/* IFF_RUNNING, which is all that an ioctl gives, follows up to a second later. */
		.carrier = link->ifi_flags & IFF_LOWER_UP,
		.answers_arp = !(link->ifi_flags & IFF_NOARP),
	};

	for (struct rtattr *item = IFLA_RTA(link); RTA_OK(item, left);
	     item = RTA_NEXT(item, left)) {
		if (item->rta_type == IFLA_MTU)
			memcpy(&state.mtu, RTA_DATA(item), sizeof(state.mtu));
		if (item->rta_type == IFLA_ADDRESS && RTA_PAYLOAD(item) == sizeof(state.address))
			memcpy(state.address, RTA_DATA(item), sizeof(state.address));
		state.has_master |= item->rta_type == IFLA_MASTER;
	}
	return state;
}

/* @return 0, or an errno. */
static int query_link(const char *name, struct netdev_state *state)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		struct rtattr attribute;
		char name[IF_NAMESIZE];
	} request = {
		.header = {sizeof(request), RTM_GETLINK, NLM_F_REQUEST, 0, 0},
		.attribute = {RTA_LENGTH(IF_NAMESIZE), IFLA_IFNAME},
	};
	union {
		struct nlmsghdr header;
		char bytes[16384];
	} reply;
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	ssize_t length = -1;
	int error;

	if (fd < 0)
		return errno;
	memcpy(request.name, name, IF_NAMESIZE);
	if (send(fd, &request, sizeof(request), 0) == sizeof(request))
		length = recv(fd, &reply, sizeof(reply), MSG_DONTWAIT);
	error = length < 0 ? errno : EBADMSG;
	close(fd);
	if (!NLMSG_OK(&reply.header, length))
		return error;
	if (reply.header.nlmsg_type == NLMSG_ERROR)
		return -((struct nlmsgerr *)NLMSG_DATA(&reply.header))->error;
	*state = parse_link(&reply.header);
	return 0;
}

static bool interface_ioctl(const struct netdev *netdev, unsigned long command,
			    struct ifreq *request)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int result;
	int error;

	if (fd < 0)
		return false;
	memcpy(request->ifr_name, netdev->name, IF_NAMESIZE);
	result = ioctl(fd, command, request);
	error = errno;
	close(fd);
	errno = error;
	return result == 0;
}

static bool ethtool(const struct netdev *netdev, void *command)
{
	return interface_ioctl(netdev, SIOCETHTOOL, &(struct ifreq){.ifr_data = command});
}

static bool set_up(const struct netdev *netdev, bool up)
{
	struct ifreq request = {0};

	if (!interface_ioctl(netdev, SIOCGIFFLAGS, &request))
		return false;
	request.ifr_flags = up ? request.ifr_flags | IFF_UP : request.ifr_flags & ~IFF_UP;
	return interface_ioctl(netdev, SIOCSIFFLAGS, &request);
}

bool netdev_find(struct netdev *netdev, const char *name, bool secure, struct fault *fault)
{
	int error;

	*netdev = (struct netdev){.secure = secure};
	snprintf(netdev->name, sizeof(netdev->name), "%s", name);
	error = strlen(name) < IF_NAMESIZE ? query_link(netdev->name, &netdev->state) : ENODEV;
	if (error == ENODEV)
		return fault_set(fault, "there is no interface %s; list them with: ip link", name);
	if (error)
		return fault_set(fault, "cannot look up interface %s: %s", name, strerror(error));
	return netdev->state.ethernet || fault_set(fault, "%s is not an Ethernet interface", name);
}

bool netdev_open(struct netdev *netdev, const char *name, bool secure, struct fault *fault)
{
	if (!netdev_find(netdev, name, secure, fault))
		return false;
	/* An earlier daemon may have left it down, to forward a loss of link. */
	if (!netdev->state.up && !set_up(netdev, true))
		log_warning("%s is down; bring it up with: ip link set %s up", name, name);
	netdev_refresh(netdev);
	return true;
}

void netdev_refresh(struct netdev *netdev)
{
	if (query_link(netdev->name, &netdev->state) == ENODEV)
		netdev->state = (struct netdev_state){.mtu = netdev->state.mtu};
	if (netdev->held_down && netdev->state.up && set_up(netdev, false))
		netdev->state.up = netdev->state.carrier = false;
}

static unsigned int find_hazards(const struct netdev *netdev)
{
	const struct addresses addresses = addresses_of(netdev->name);
	struct ethtool_value offloads = {.cmd = ETHTOOL_GFLAGS};
	unsigned int hazards = 0;

	if (addresses.ipv4)
		hazards |= HAZARD_IPV4;
	if (addresses.ipv6)
		hazards |= HAZARD_IPV6;
	/* Linux answers ARP for any of the host's addresses, on any interface. */
	if (addresses.ipv4_on_host && netdev->secure && netdev->state.answers_arp)
		hazards |= HAZARD_ARP;
	if (netdev->state.has_master)
		hazards |= HAZARD_MASTER;
	if (ethtool(netdev, &offloads) && (offloads.data & ETH_FLAG_LRO))
		hazards |= HAZARD_LRO;
	return hazards;
}

static void log_hazards(const struct netdev *netdev, const char *port, unsigned int hazards)
{
	const char *name = netdev->name;
	const char *harm = netdev->secure ? "this host talks in the clear on the secure wire"
					  : "this host talks on the LAN, and not through the link";

	if (hazards & HAZARD_IPV4)
		log_warning(
			"%s has an IPv4 address, so %s; remove it with: ip address flush dev %s",
			port, harm, name);
	if (hazards & HAZARD_IPV6)
		log_warning("%s has an IPv6 address, so %s; remove it with: "
			    "sysctl -w net/ipv6/conf/%s/disable_ipv6=1",
			    port, harm, name);
	if (hazards & HAZARD_ARP)
		log_warning(
			"%s answers ARP for this host's addresses in the clear; stop that with: "
			"ip link set %s arp off",
			port, name);
	if (hazards & HAZARD_MASTER)
		log_warning(
			"%s is in a bridge or bond, so frames can go round the gateway; take it "
			"out with: ip link set %s nomaster",
			port, name);
	if (hazards & HAZARD_LRO)
		log_warning("%s merges frames in a way that cannot be undone; stop that with: "
			    "ethtool -K %s lro off",
			    port, name);
}

void netdev_audit(struct netdev *netdev, const char *port_name)
{
	unsigned int hazards;

	if (netdev->state.index == 0 || clock_ms() < netdev->next_audit_ms)
		return;
	/* All ports fall due together, so that one list of the host's addresses serves them. */
	netdev->next_audit_ms = (clock_ms() / AUDIT_INTERVAL_MS + 1) * AUDIT_INTERVAL_MS;
	hazards = find_hazards(netdev);
	log_hazards(netdev, port_name, hazards & ~netdev->hazards_logged);
	netdev->hazards_logged |= hazards;
}

unsigned int netdev_receive_queues(const struct netdev *netdev)
{
	struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};

	return ethtool(netdev, &channels) ? channels.rx_count + channels.combined_count : 1;
}

bool netdev_set_link(struct netdev *netdev, bool up)
{
	/* An interface that somebody else took down is theirs to bring up. */
	if (up && !netdev->held_down)
		return true;
	if (!set_up(netdev, up) && errno != ENODEV)
		return false;
	netdev->held_down = !up;
	return true;
}

bool netdev_take_down(const char *name)
{
	struct netdev netdev = {0};

	snprintf(netdev.name, sizeof(netdev.name), "%s", name);
	return netdev_set_link(&netdev, false);
}

void netdev_leave_down(void)
{
	leave_down = true;
}

void netdev_close(struct netdev *netdev)
{
	if (!leave_down)
		netdev_set_link(netdev, true);
}
