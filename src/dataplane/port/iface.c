/*
 * A kernel interface as a port, through AF_PACKET. DPDK's own driver reassembles fragments, turns
 * 802.1ad tags into 802.1Q, cuts long frames unnoticed and passes on unfinished checksums.
 *
 * Frames arrive in a TPACKET_V2 ring, which unlike V3 hands each over at once. They leave through
 * sendmmsg(), which unlike a ring copies once, reports each loss and keeps nothing back for later.
 */
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "src/common/log.h"
#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/gate.h"
#include "src/dataplane/port/gro.h"
#include "src/dataplane/port/gso.h"
#include "src/dataplane/port/netdev.h"
#include "src/dataplane/port/pool.h"
#include "src/dataplane/port/socket.h"

enum {
	RING_BYTES = 8 << 20,
	BLOCK_BYTES = 64 << 10,
	SLOT_HEADER_BYTES = 128,
	SUPER_FRAME_BYTES = 512 << 10, /* The kernel's limit, with BIG TCP. */
};

struct iface_port {
	struct port port;
	struct netdev netdev;
	int rx_fd;
	int tx_fd;
	atomic_bool astray; /* The sockets may be on an interface that now has another name. */
	atomic_bool lost_carrier; /* At the last refresh. */

	struct gate ring_gate; /* Open while there is a ring. */
	uint8_t *ring;
	uint32_t slot_bytes;
	uint32_t next_slot; /* An offset into the ring. */
	struct gso_segmenter segmenter;
	atomic_bool saw_oversized;
	atomic_bool saw_unknown_gso;

	/* Only for the thread that refreshes. */
	int bound_index;
	uint64_t ring_drops;
	uint64_t frames_at_last_refresh;
	bool logged_oversized;
	bool logged_unknown_gso;

	uint8_t super_frame[SUPER_FRAME_BYTES];
};

static struct tpacket2_hdr *filled_slot(const struct iface_port *iface)
{
	struct tpacket2_hdr *slot = (struct tpacket2_hdr *)(iface->ring + iface->next_slot);

	return __atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER ? slot : NULL;
}

static void release_slot(struct iface_port *iface, struct tpacket2_hdr *slot)
{
	__atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
	iface->next_slot = (iface->next_slot + iface->slot_bytes) % RING_BYTES;
}

/* A frame too long for its slot waits whole in the socket's queue, if that had room for it. */
static const uint8_t *whole_frame(struct iface_port *iface, const struct tpacket2_hdr *slot)
{
	struct virtio_net_hdr hints;
	struct iovec parts[] = {{&hints, sizeof(hints)}, {iface->super_frame, SUPER_FRAME_BYTES}};
	ssize_t length;

	if (slot->tp_snaplen == slot->tp_len)
		return (const uint8_t *)slot + slot->tp_mac;
	if (!(slot->tp_status & TP_STATUS_COPY))
		return NULL;
	/* News that the interface went down comes ahead of the frames from before. */
	do
		length = readv(iface->rx_fd, parts, RTE_DIM(parts));
	while (length < 0 && (errno == ENETDOWN || errno == EINTR));
	return length == (ssize_t)(sizeof(hints) + slot->tp_len) ? iface->super_frame : NULL;
}

static uint32_t reject(struct iface_port *iface, atomic_bool *reason)
{
	*reason = true;
	port_count(&iface->port.counts.rx_errors, 1);
	return 0;
}

/* Writes the slot's frame, or its next segment, to @p mbuf. @return The length, or 0 if lost. */
static uint32_t read_slot(struct iface_port *iface, const struct tpacket2_hdr *slot,
			  struct rte_mbuf *mbuf)
{
	const uint32_t room = port_mbuf_room(mbuf);
	uint8_t *out = rte_pktmbuf_mtod(mbuf, uint8_t *);
	struct virtio_net_hdr hints;
	const uint8_t *frame;

	if (gso_has_segments(&iface->segmenter))
		return gso_next_segment(&iface->segmenter, out);
	frame = whole_frame(iface, slot);
	if (iface->astray) {
		port_count(&iface->port.counts.rx_errors, 1);
		return 0;
	}
	if (!frame) {
		port_count(&iface->port.counts.rx_missed, 1);
		return 0;
	}
	memcpy(&hints, (const uint8_t *)slot + slot->tp_mac - sizeof(hints), sizeof(hints));
	if (hints.gso_type != VIRTIO_NET_HDR_GSO_NONE) {
		if (gso_begin_segments(&iface->segmenter, frame, slot->tp_len, &hints, room))
			return gso_next_segment(&iface->segmenter, out);
		return reject(iface, hints.gso_size > room - ETH_ZLEN ? &iface->saw_oversized
								      : &iface->saw_unknown_gso);
	}
	if (slot->tp_len > room)
		return reject(iface, &iface->saw_oversized);
	memcpy(out, frame, slot->tp_len);
	if (!gso_finish_checksum(out, slot->tp_len, &hints))
		return reject(iface, &iface->saw_unknown_gso);
	return slot->tp_len;
}

/* The kernel takes the outermost tag off every frame. */
static void restore_tag(struct rte_mbuf *mbuf, const struct tpacket2_hdr *slot)
{
	uint16_t type =
		slot->tp_status & TP_STATUS_VLAN_TPID_VALID ? slot->tp_vlan_tpid : ETH_P_8021Q;
	rte_be16_t tag[] = {rte_cpu_to_be_16(type), rte_cpu_to_be_16(slot->tp_vlan_tci)};
	uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *) - sizeof(tag);

	rte_pktmbuf_prepend(mbuf, sizeof(tag));
	memmove(frame, frame + sizeof(tag), 2 * ETH_ALEN);
	memcpy(frame + 2 * ETH_ALEN, tag, sizeof(tag));
}

static unsigned int drain_ring(struct iface_port *iface, struct rte_mbuf **mbufs)
{
	struct tpacket2_hdr *slot;
	unsigned int count = 0;

	for (unsigned int i = 0; i < MACSEC_BURST_MAX && (slot = filled_slot(iface)); i++) {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(iface->port.pool);

		if (!mbuf) {
			port_count(&iface->port.counts.rx_no_buffer, 1);
			break;
		}
		mbuf->pkt_len = mbuf->data_len = read_slot(iface, slot, mbuf);
		if (mbuf->data_len == 0) {
			rte_pktmbuf_free(mbuf);
		} else {
			if (slot->tp_status & TP_STATUS_VLAN_VALID)
				restore_tag(mbuf, slot);
			mbufs[count++] = mbuf;
		}
		/* Holding the slot until its last segment also keeps wait_fd readable. */
		if (!gso_has_segments(&iface->segmenter))
			release_slot(iface, slot);
	}
	port_count(&iface->port.counts.rx_frames, count);
	return count;
}

static unsigned int iface_receive(struct port *port, struct rte_mbuf **mbufs)
{
	struct iface_port *iface = (struct iface_port *)port;
	unsigned int count;

	if (!gate_enter(&iface->ring_gate))
		return 0;
	count = drain_ring(iface, mbufs);
	gate_leave(&iface->ring_gate);
	return count;
}

/* Without carrier the kernel drops frames and reports success, from when it clears IFF_RUNNING. */
static bool swallows_frames(struct iface_port *iface)
{
	struct ifreq request = {0};

	if (!iface->lost_carrier)
		return false;
	memcpy(request.ifr_name, iface->netdev.name, IF_NAMESIZE);
	return ioctl(iface->tx_fd, SIOCGIFFLAGS, &request) != 0 ||
	       !(request.ifr_flags & IFF_RUNNING);
}

/* One system call. @return How many frames it sent; with 0, errno says why. */
static unsigned int send_some(const struct iface_port *iface, struct iovec *frames,
			      unsigned int count)
{
	struct mmsghdr messages[MACSEC_BURST_MAX];
	struct gro_head heads[MACSEC_BURST_MAX];
	struct iovec parts[2 * MACSEC_BURST_MAX];
	const bool gro = iface->port.gro;
	unsigned int message_count = 0, sent = 0;

	for (unsigned int i = 0, run; i < count; i += run, message_count++) {
		struct iovec *packet = gro ? &parts[i + message_count] : &frames[i];

		run = gro ? gro_merge(frames + i, count - i, &heads[message_count], packet) : 1;
		messages[message_count] =
			(struct mmsghdr){.msg_hdr = {.msg_iov = packet, .msg_iovlen = run + gro}};
	}
	for (int i = sendmmsg(iface->tx_fd, messages, message_count, 0); i-- > 0;)
		sent += messages[i].msg_hdr.msg_iovlen - gro;
	return sent;
}

static struct port_sent iface_transmit(struct port *port, struct rte_mbuf **mbufs,
				       unsigned int count)
{
	struct iface_port *iface = (struct iface_port *)port;
	struct iovec frames[MACSEC_BURST_MAX];
	struct port_sent sent = {0};

	if (iface->astray || swallows_frames(iface))
		return (struct port_sent){.refused = true};
	count = port_describe_frames(frames, mbufs, count);
	/* A call that sends some frames hides why it stopped, so the next call has to tell. */
	while (sent.count < count) {
		const unsigned int more = send_some(iface, frames + sent.count, count - sent.count);

		if (more == 0) {
			sent.refused = errno != EAGAIN;
			break;
		}
		sent.count += more;
	}
	port_count(&iface->port.counts.tx_frames, sent.count);
	rte_pktmbuf_free_bulk(mbufs, sent.count);
	return sent;
}

static bool map_ring(struct iface_port *iface)
{
	struct tpacket_req layout = {
		.tp_block_size = BLOCK_BYTES,
		.tp_block_nr = RING_BYTES / BLOCK_BYTES,
		.tp_frame_size = iface->slot_bytes,
		.tp_frame_nr = RING_BYTES / iface->slot_bytes,
	};
	void *ring;

	if (setsockopt(iface->rx_fd, SOL_PACKET, PACKET_RX_RING, &layout, sizeof(layout)) != 0)
		return false;
	ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, iface->rx_fd, 0);
	iface->ring = ring == MAP_FAILED ? NULL : ring;
	iface->next_slot = 0;
	return iface->ring;
}

static void unmap_ring(struct iface_port *iface)
{
	if (iface->ring)
		munmap(iface->ring, RING_BYTES);
	iface->ring = NULL;
}

/* The same sockets serve an interface that is made again, so workers need not know of it. */
static bool bind_sockets(struct iface_port *iface)
{
	int index = iface->netdev.state.index;
	struct sockaddr_ll send_only = {.sll_family = AF_PACKET, .sll_ifindex = index};
	struct sockaddr_ll everything = send_only;
	struct packet_mreq promiscuous = {.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};

	everything.sll_protocol = rte_cpu_to_be_16(ETH_P_ALL);
	if (bind(iface->tx_fd, (struct sockaddr *)&send_only, sizeof(send_only)) != 0 ||
	    bind(iface->rx_fd, (struct sockaddr *)&everything, sizeof(everything)) != 0 ||
	    setsockopt(iface->rx_fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &promiscuous,
		       sizeof(promiscuous)) != 0)
		return false;
	iface->bound_index = index;
	return true;
}

/* Asks the socket, since an interface can leave and come back under one index between two calls. */
static int index_of_socket(int fd)
{
	struct sockaddr_ll address = {0};
	socklen_t length = sizeof(address);

	getsockname(fd, (struct sockaddr *)&address, &length);
	return address.sll_ifindex;
}

static void follow_interface(struct iface_port *iface)
{
	const struct netdev_state *state = &iface->netdev.state;
	int error;

	netdev_refresh(&iface->netdev);
	iface->port.max_frame_bytes = ETH_HLEN + state->mtu;
	if (state->index == 0 && iface->bound_index != 0) {
		log_warning("%s is gone; waiting for it to return", iface->port.name);
		iface->bound_index = 0;
	} else if (state->ethernet &&
		   (state->index != iface->bound_index ||
		    state->index != index_of_socket(iface->rx_fd)) &&
		   bind_sockets(iface)) {
		log_info("%s is back", iface->port.name);
	}
	iface->astray = state->index == 0 || state->index != iface->bound_index;
	iface->lost_carrier = !state->carrier;
	/* An interface that goes down leaves an error, which wakes workers until it is read. */
	getsockopt(iface->rx_fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
}

/*
 * A super-frame that a virtio header cannot describe (SCTP, or UDP before Linux 6.2) makes the
 * kernel claim a slot and never fill it. From then on it drops everything, with the ring empty.
 */
static void replace_ring_if_jammed(struct iface_port *iface)
{
	struct tpacket_req none = {0};

	/* A stalled worker also makes the ring drop everything, and must not stall this thread. */
	if (!gate_try_close(&iface->ring_gate))
		return;
	if (!iface->ring || (!filled_slot(iface) &&
			     iface->port.counts.rx_frames == iface->frames_at_last_refresh)) {
		unmap_ring(iface);
		setsockopt(iface->rx_fd, SOL_PACKET, PACKET_RX_RING, &none, sizeof(none));
		if (!map_ring(iface))
			log_error("%s: cannot make a ring: %s", iface->port.name, strerror(errno));
		iface->saw_unknown_gso = true;
	}
	if (iface->ring)
		gate_open(&iface->ring_gate);
}

static void count_ring_drops(struct iface_port *iface)
{
	struct tpacket_stats news = {0};

	getsockopt(iface->rx_fd, SOL_PACKET, PACKET_STATISTICS, &news, &(socklen_t){sizeof(news)});
	iface->ring_drops += news.tp_drops;
	/* tp_packets includes the drops. */
	if (!iface->ring || (news.tp_drops > 0 && news.tp_packets == news.tp_drops))
		replace_ring_if_jammed(iface);
	iface->frames_at_last_refresh = iface->port.counts.rx_frames;
}

static void log_rejections(struct iface_port *iface)
{
	if (iface->saw_oversized && !iface->logged_oversized) {
		log_warning("%s drops frames longer than %u bytes; raise the link's mtu",
			    iface->port.name, port_pool_room(iface->port.pool));
		iface->logged_oversized = true;
	}
	if (iface->saw_unknown_gso && !iface->logged_unknown_gso) {
		log_warning("%s drops merged frames that are not plain TCP or UDP; fix it with: "
			    "ethtool -K %s gro off, and at the far end of a veth: "
			    "ethtool -K PEER tx off",
			    iface->port.name, iface->netdev.name);
		iface->logged_unknown_gso = true;
	}
}

static void iface_refresh(struct port *port, struct port_status *found)
{
	struct iface_port *iface = (struct iface_port *)port;

	follow_interface(iface);
	count_ring_drops(iface);
	netdev_audit(&iface->netdev, port->name);
	log_rejections(iface);

	found->rx_missed = iface->ring_drops;
	found->carrier = iface->netdev.state.carrier;
	memcpy(found->address, iface->netdev.state.address, sizeof(found->address));
}

static bool iface_set_link(struct port *port, bool up)
{
	struct iface_port *iface = (struct iface_port *)port;
	bool done = netdev_set_link(&iface->netdev, up);

	follow_interface(iface);
	return done;
}

static bool iface_close(struct port *port)
{
	struct iface_port *iface = (struct iface_port *)port;

	netdev_close(&iface->netdev);
	unmap_ring(iface);
	if (iface->rx_fd >= 0)
		close(iface->rx_fd);
	if (iface->tx_fd >= 0)
		close(iface->tx_fd);
	port_free(port);
	return true;
}

/* Protocol 0 receives nothing until bind(), so no other interface's frame can slip in. */
static bool open_sockets(struct iface_port *iface, struct fault *fault)
{
	iface->rx_fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	iface->tx_fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (iface->rx_fd < 0 || iface->tx_fd < 0)
		return fault_set(fault, "%s: cannot open a packet socket: %s%s", iface->port.name,
				 strerror(errno),
				 errno == EPERM ? "; run as root, or with CAP_NET_RAW" : "");
	socket_enlarge_buffers(iface->rx_fd);
	socket_enlarge_buffers(iface->tx_fd);
	if (!socket_set(iface->rx_fd, SOL_PACKET, PACKET_VERSION, TPACKET_V2) ||
	    !socket_set(iface->rx_fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1) ||
	    !socket_set(iface->rx_fd, SOL_PACKET, PACKET_VNET_HDR, 1) ||
	    !socket_set(iface->rx_fd, SOL_PACKET, PACKET_COPY_THRESH, 1) ||
	    !socket_set(iface->tx_fd, SOL_PACKET, PACKET_VNET_HDR, iface->port.gro) ||
	    !map_ring(iface) || !bind_sockets(iface))
		return fault_set(fault, "%s: cannot set up a packet socket: %s", iface->port.name,
				 strerror(errno));
	return true;
}

/* One that forwards link loss and is down stays so, or the LAN would feed it before it can work. */
static bool open_interface(struct iface_port *iface, const struct port_config *config,
			   struct fault *fault)
{
	struct netdev *netdev = &iface->netdev;

	if (!config->forwards_link_loss)
		return netdev_open(netdev, config->device, config->secure, fault);
	if (!netdev_find(netdev, config->device, config->secure, fault))
		return false;
	iface->port.starts_down = netdev->held_down = !netdev->state.up;
	return true;
}

struct port *port_iface_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = iface_receive,
		.transmit = iface_transmit,
		.refresh = iface_refresh,
		.set_link = iface_set_link,
		/* The ring stays, and frames too long for its slots come as in whole_frame(). */
		.grow = port_pool_grow,
		.close = iface_close,
	};
	struct iface_port *iface = port_create(sizeof(*iface), &driver, config, fault);

	if (!iface)
		return NULL;
	iface->rx_fd = iface->tx_fd = -1;
	iface->slot_bytes = rte_align32pow2(SLOT_HEADER_BYTES + port_longest_frame(config));
	if (!open_interface(iface, config, fault) || !open_sockets(iface, fault) ||
	    !port_pool_create(&iface->port, config, SOCKET_ID_ANY, fault)) {
		iface_close(&iface->port);
		return NULL;
	}
	gate_open(&iface->ring_gate);
	iface->port.wait_fd = iface->rx_fd;
	iface->port.dot1q_bytes = VLAN_TAG_BYTES;
	return &iface->port;
}
