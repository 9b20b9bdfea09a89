/*
 * A tap that takes and gives merged TCP, for `gro`. DPDK's driver, which serves other taps, opens
 * the device without the virtio header that describes such a packet.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "src/common/log.h"
#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/gro.h"
#include "src/dataplane/port/gso.h"
#include "src/dataplane/port/netdev.h"
#include "src/dataplane/port/pool.h"

enum {
	PACKET_BYTES = 128 << 10 /* More than a tap is ever given at once. */
};

struct tap_port {
	struct port port;
	int fd; /* It serves a device that is made again too, so workers need not know of that. */
	struct gso_segmenter segmenter;

	/* Only for the thread that refreshes. */
	char name[IF_NAMESIZE];
	struct netdev netdev;
	uint8_t address[ADDRESS_BYTES];
	bool has_address;
	bool held_down;
	bool logged_loss;

	uint8_t packet[PACKET_BYTES];
};

/* Reads the next frame, or segment, into @p mbuf. @return Its length, 0 if it is lost, or -1. */
static int read_frame(struct tap_port *tap, struct rte_mbuf *mbuf)
{
	struct virtio_net_hdr hints;
	const struct iovec parts[] = {{&hints, sizeof(hints)}, {tap->packet, sizeof(tap->packet)}};
	const uint32_t room = port_mbuf_room(mbuf);
	uint8_t *out = rte_pktmbuf_mtod(mbuf, uint8_t *);

	if (gso_has_segments(&tap->segmenter))
		return (int)gso_next_segment(&tap->segmenter, out);

	const ssize_t bytes = readv(tap->fd, parts, RTE_DIM(parts));
	const uint32_t length = bytes - sizeof(hints);

	if (bytes < (ssize_t)sizeof(hints))
		return -1;
	if (length > PACKET_BYTES)
		return 0;
	if (hints.gso_type != VIRTIO_NET_HDR_GSO_NONE)
		return gso_begin_segments(&tap->segmenter, tap->packet, length, &hints, room)
			       ? (int)gso_next_segment(&tap->segmenter, out)
			       : 0;
	if (length > room)
		return 0;
	memcpy(out, tap->packet, length);
	return gso_finish_checksum(out, length, &hints) ? (int)length : 0;
}

static unsigned int tap_receive(struct port *port, struct rte_mbuf **mbufs)
{
	unsigned int count = 0;
	int length = 0;

	for (unsigned int i = 0; i < MACSEC_BURST_MAX && length >= 0; i++) {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(port->pool);

		if (!mbuf) {
			port_count(&port->counts.rx_no_buffer, 1);
			break;
		}
		length = read_frame((struct tap_port *)port, mbuf);
		if (length > 0) {
			mbuf->pkt_len = mbuf->data_len = length;
			mbufs[count++] = mbuf;
		} else {
			port_count(&port->counts.rx_errors, length == 0);
			rte_pktmbuf_free(mbuf);
		}
	}
	port_count(&port->counts.rx_frames, count);
	return count;
}

static struct port_sent tap_transmit(struct port *port, struct rte_mbuf **mbufs, unsigned int count)
{
	struct iovec frames[MACSEC_BURST_MAX], parts[MACSEC_BURST_MAX + 1];
	struct port_sent sent = {0};
	struct gro_head head;

	count = port_describe_frames(frames, mbufs, count);
	while (sent.count < count) {
		const unsigned int run =
			gro_merge(frames + sent.count, count - sent.count, &head, parts);

		if (writev(((struct tap_port *)port)->fd, parts, (int)run + 1) < 0) {
			sent.refused = errno != EAGAIN;
			break;
		}
		sent.count += run;
	}
	port_count(&port->counts.tx_frames, sent.count);
	rte_pktmbuf_free_bulk(mbufs, sent.count);
	return sent;
}

/* A device that is made again keeps the address that its neighbours know. */
static bool keep_address(struct tap_port *tap)
{
	struct ifreq request = {.ifr_hwaddr.sa_family = ARPHRD_ETHER};

	memcpy(request.ifr_hwaddr.sa_data, tap->address, ADDRESS_BYTES);
	if (ioctl(tap->fd, tap->has_address ? SIOCSIFHWADDR : SIOCGIFHWADDR, &request) != 0)
		return false;
	memcpy(tap->address, request.ifr_hwaddr.sa_data, ADDRESS_BYTES);
	return tap->has_address = true;
}

static bool make_device(struct tap_port *tap, struct fault *fault)
{
	const unsigned long offloads = TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6;
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};

	memcpy(request.ifr_name, tap->name, IF_NAMESIZE);
	if (tap->fd < 0 || ioctl(tap->fd, TUNSETIFF, &request) != 0 ||
	    ioctl(tap->fd, TUNSETOFFLOAD, offloads) != 0 || !keep_address(tap) ||
	    (tap->held_down && ioctl(tap->fd, TUNSETCARRIER, &(int){false}) != 0))
		return fault_set(fault,
				 "%s: cannot make the device: %s; it needs CAP_NET_ADMIN, "
				 "/dev/net/tun and a free name",
				 tap->port.name, strerror(errno));
	return netdev_open(&tap->netdev, tap->name, false, fault);
}

/* A tap's name is no guide to its life: it goes on working in another network namespace. */
static bool has_device(const struct tap_port *tap)
{
	return ioctl(tap->fd, TUNGETIFF, &(struct ifreq){0}) == 0;
}

static void tap_refresh(struct port *port, struct port_status *found)
{
	struct tap_port *tap = (struct tap_port *)port;
	const struct netdev_state *state = &tap->netdev.state;
	struct fault fault;

	if (!has_device(tap)) {
		if (!tap->logged_loss)
			log_warning("%s is gone; waiting for it to return", port->name);
		tap->logged_loss = !make_device(tap, &fault);
		if (!tap->logged_loss)
			log_info("%s is back", port->name);
	}
	netdev_refresh(&tap->netdev);
	found->carrier = has_device(tap) && !tap->held_down && (!state->index || state->carrier);
	memcpy(found->address, tap->address, sizeof(found->address));
}

/* Unlike taking the interface down, this keeps the host's routes. */
static bool tap_set_link(struct port *port, bool up)
{
	struct tap_port *tap = (struct tap_port *)port;

	if (ioctl(tap->fd, TUNSETCARRIER, &(int){up}) != 0 && has_device(tap))
		return false;
	tap->held_down = !up;
	return true;
}

static bool tap_close(struct port *port)
{
	const struct tap_port *tap = (struct tap_port *)port;

	if (tap->fd >= 0)
		close(tap->fd);
	port_free(port);
	return true;
}

struct port *port_tap_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = tap_receive,
		.transmit = tap_transmit,
		.refresh = tap_refresh,
		.set_link = tap_set_link,
		.grow = port_pool_grow,
		.close = tap_close,
	};
	struct tap_port *tap = port_create(sizeof(*tap), &driver, config, fault);

	if (!tap)
		return NULL;
	snprintf(tap->name, sizeof(tap->name), "%s", config->device);
	tap->fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (!make_device(tap, fault) ||
	    !port_pool_create(&tap->port, config, SOCKET_ID_ANY, fault)) {
		tap_close(&tap->port);
		return NULL;
	}
	tap->port.wait_fd = tap->fd;
	/* What goes into a tap is received by the kernel, which takes any length. */
	tap->port.max_frame_bytes = MACSEC_MAX_FRAME_BYTES;
	return &tap->port;
}
