/*
 * A kernel UDP socket as a port. Each frame has an envelope in front, which says where its datagram
 * goes or came from; see envelope.h. The kernel does the routing and finds the neighbours.
 *
 * Datagrams come and go in batches. Where the kernel can, a run of them with one size and one peer
 * also crosses its stack as a single packet: UDP GSO on the way out, and UDP GRO on the way in.
 */
#include <errno.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <unistd.h>

#include <sodium.h>

#include "src/dataplane/envelope.h"
#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/pool.h"
#include "src/dataplane/port/socket.h"

enum {
	/* The payload that fits one IP packet of either version, merged or not. */
	MAX_PAYLOAD_BYTES = UINT16_MAX - 40 - 8,
	UNSENT_BYTES = offsetof(struct envelope, vxlan),
	LOCAL_ADDRESS_BIT = 0x02,
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* What a struct msghdr points to. The controls are an address, a traffic class and a size. */
struct message_parts {
	union address address;
	_Alignas(struct cmsghdr) uint8_t
		controls[CMSG_SPACE(sizeof(struct in6_pktinfo)) + 2 * CMSG_SPACE(sizeof(int))];
};

struct udp_port {
	struct port port;
	int fd;
	uint8_t address[ADDRESS_BYTES];
	bool has_gso;

	/* Packets that have been received, and are yet to be cut into frames. */
	unsigned int packet_count;
	unsigned int next_packet;
	uint32_t next_byte;
	uint32_t datagram_bytes;  /* Of the packet in hand, */
	struct envelope envelope; /* like this. */
	struct mmsghdr packets[MACSEC_BURST_MAX];
	struct message_parts parts[MACSEC_BURST_MAX];
	struct iovec places[MACSEC_BURST_MAX];
	uint8_t payloads[MACSEC_BURST_MAX][UINT16_MAX];
};

static socklen_t write_address(union address *to, const struct udp_route *route)
{
	const struct endpoint *from = &route->peer;

	if (from->family == AF_INET) {
		to->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(from->port)};
		memcpy(&to->v4.sin_addr, from->address, sizeof(to->v4.sin_addr));
		return sizeof(to->v4);
	}
	to->v6 = (struct sockaddr_in6){AF_INET6, htons(from->port), .sin6_scope_id = route->scope};
	memcpy(&to->v6.sin6_addr, from->address, sizeof(to->v6.sin6_addr));
	return sizeof(to->v6);
}

static struct udp_route read_address(const union address *from)
{
	struct udp_route route = {.peer.family = from->any.sa_family};

	if (route.peer.family == AF_INET) {
		route.peer.port = ntohs(from->v4.sin_port);
		memcpy(route.peer.address, &from->v4.sin_addr, sizeof(from->v4.sin_addr));
	} else {
		route.peer.port = ntohs(from->v6.sin6_port);
		route.scope = from->v6.sin6_scope_id;
		memcpy(route.peer.address, &from->v6.sin6_addr, sizeof(from->v6.sin6_addr));
	}
	return route;
}

static void read_control(struct udp_port *udp, struct cmsghdr *control)
{
	struct envelope *envelope = &udp->envelope;
	const uint8_t *data = CMSG_DATA(control);
	const int level = control->cmsg_level, type = control->cmsg_type;

	if (level == SOL_UDP && type == UDP_GRO)
		memcpy(&udp->datagram_bytes, data, sizeof(int));
	else if (level == SOL_IP && type == IP_TOS)
		envelope->traffic_class = *data;
	else if (level == SOL_IPV6 && type == IPV6_TCLASS)
		memcpy(&envelope->traffic_class, data, sizeof(int));
	else if (level == SOL_IP && type == IP_PKTINFO)
		memcpy(envelope->route.local, data + offsetof(struct in_pktinfo, ipi_spec_dst),
		       sizeof(struct in_addr));
	else if (level == SOL_IPV6 && type == IPV6_PKTINFO)
		memcpy(envelope->route.local, data, sizeof(struct in6_addr));
}

static void open_packet(struct udp_port *udp)
{
	struct mmsghdr *packet = &udp->packets[udp->next_packet];

	udp->envelope = (struct envelope){.route = read_address(packet->msg_hdr.msg_name)};
	udp->datagram_bytes = packet->msg_len;
	for (struct cmsghdr *control = CMSG_FIRSTHDR(&packet->msg_hdr); control;
	     control = CMSG_NXTHDR(&packet->msg_hdr, control))
		read_control(udp, control);
}

static void receive_packets(struct udp_port *udp)
{
	/* The kernel has written its own lengths into those that it filled. */
	for (unsigned int i = 0; i < udp->packet_count; i++) {
		udp->places[i] = (struct iovec){udp->payloads[i], sizeof(udp->payloads[i])};
		udp->packets[i].msg_hdr = (struct msghdr){
			.msg_name = &udp->parts[i].address,
			.msg_namelen = sizeof(udp->parts[i].address),
			.msg_iov = &udp->places[i],
			.msg_iovlen = 1,
			.msg_control = udp->parts[i].controls,
			.msg_controllen = sizeof(udp->parts[i].controls),
		};
	}

	const int count = recvmmsg(udp->fd, udp->packets, MACSEC_BURST_MAX, 0, NULL);

	udp->packet_count = RTE_MAX(count, 0);
	udp->next_packet = 0;
}

/* Moves the next datagram into @p mbuf, with its envelope. @return false if it is too long. */
static bool take_datagram(struct udp_port *udp, struct rte_mbuf *mbuf)
{
	if (udp->next_byte == 0)
		open_packet(udp);

	const uint8_t *datagram = udp->payloads[udp->next_packet] + udp->next_byte;
	const uint32_t left = udp->packets[udp->next_packet].msg_len - udp->next_byte;
	const uint32_t length = RTE_MIN(left, udp->datagram_bytes);

	udp->next_byte = length < left ? udp->next_byte + length : 0;
	udp->next_packet += length == left;
	if (length > VXLAN_HEADER_BYTES + port_mbuf_room(mbuf))
		return false;

	uint8_t *envelope = port_envelope_of(mbuf);

	memcpy(envelope, &udp->envelope, UNSENT_BYTES);
	memcpy(envelope + UNSENT_BYTES, datagram, length);
	mbuf->data_off -= sizeof(struct envelope);
	mbuf->pkt_len = mbuf->data_len = UNSENT_BYTES + length;
	return true;
}

static unsigned int udp_receive(struct port *port, struct rte_mbuf **mbufs)
{
	struct udp_port *udp = (struct udp_port *)port;
	unsigned int count = 0;

	if (udp->next_packet == udp->packet_count)
		receive_packets(udp);
	while (count < MACSEC_BURST_MAX && udp->next_packet < udp->packet_count) {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(port->pool);

		if (!mbuf) {
			port_count(&port->counts.rx_no_buffer, 1);
			break;
		}
		if (take_datagram(udp, mbuf)) {
			mbufs[count++] = mbuf;
		} else {
			port_count(&port->counts.rx_errors, 1);
			rte_pktmbuf_free(mbuf);
		}
	}
	port_count(&port->counts.rx_frames, count);
	return count;
}

static void add_control(struct msghdr *message, int level, int type, const void *data, size_t bytes)
{
	struct cmsghdr *control =
		(struct cmsghdr *)((uint8_t *)message->msg_control + message->msg_controllen);

	*control = (struct cmsghdr){CMSG_LEN(bytes), level, type};
	memcpy(CMSG_DATA(control), data, bytes);
	message->msg_controllen += CMSG_SPACE(bytes);
}

static void address_message(struct msghdr *message, struct message_parts *parts,
			    const struct rte_mbuf *first)
{
	struct envelope envelope;
	struct in_pktinfo v4 = {0};
	struct in6_pktinfo v6 = {0};

	memcpy(&envelope, rte_pktmbuf_mtod(first, void *), sizeof(envelope));
	memcpy(&v4.ipi_spec_dst, envelope.route.local, sizeof(v4.ipi_spec_dst));
	memcpy(&v6.ipi6_addr, envelope.route.local, sizeof(v6.ipi6_addr));
	*parts = (struct message_parts){0};
	message->msg_name = &parts->address;
	message->msg_namelen = write_address(&parts->address, &envelope.route);
	message->msg_control = parts->controls;

	const bool is_v4 = envelope.route.peer.family == AF_INET;
	const int level = is_v4 ? SOL_IP : SOL_IPV6;

	add_control(message, level, is_v4 ? IP_TOS : IPV6_TCLASS, &envelope.traffic_class,
		    sizeof(int));
	if (IN6_IS_ADDR_UNSPECIFIED(&v6.ipi6_addr))
		return;
	if (is_v4)
		add_control(message, level, IP_PKTINFO, &v4, sizeof(v4));
	else
		add_control(message, level, IPV6_PKTINFO, &v6, sizeof(v6));
}

/* How many of the frames GSO can take as one: alike in envelope and length, or the last shorter. */
static unsigned int run_length(struct rte_mbuf **mbufs, unsigned int count)
{
	const uint32_t length = mbufs[0]->data_len;
	const unsigned int most = RTE_MIN(count, MAX_PAYLOAD_BYTES / (length - UNSENT_BYTES));
	unsigned int run = 1;

	while (run < most && mbufs[run - 1]->data_len == length && mbufs[run]->data_len <= length &&
	       memcmp(rte_pktmbuf_mtod(mbufs[run], void *), rte_pktmbuf_mtod(mbufs[0], void *),
		      UNSENT_BYTES) == 0)
		run++;
	return run;
}

/* One system call. @return How many frames it sent; with 0, errno says why. */
static unsigned int send_some(const struct udp_port *udp, struct rte_mbuf **mbufs,
			      unsigned int count, bool merge)
{
	struct mmsghdr messages[MACSEC_BURST_MAX];
	struct message_parts parts[MACSEC_BURST_MAX];
	struct iovec datagrams[MACSEC_BURST_MAX];
	unsigned int message_count = 0, sent = 0;

	for (unsigned int i = 0; i < count; i++)
		datagrams[i] =
			(struct iovec){rte_pktmbuf_mtod_offset(mbufs[i], void *, UNSENT_BYTES),
				       mbufs[i]->data_len - UNSENT_BYTES};
	for (unsigned int i = 0, run; i < count; i += run, message_count++) {
		struct msghdr *message = &messages[message_count].msg_hdr;
		const uint16_t size = datagrams[i].iov_len;

		run = merge ? run_length(mbufs + i, count - i) : 1;
		*message = (struct msghdr){.msg_iov = &datagrams[i], .msg_iovlen = run};
		address_message(message, &parts[message_count], mbufs[i]);
		if (run > 1)
			add_control(message, SOL_UDP, UDP_SEGMENT, &size, sizeof(size));
	}
	for (int i = sendmmsg(udp->fd, messages, message_count, 0); i-- > 0;)
		sent += messages[i].msg_hdr.msg_iovlen;
	return sent;
}

static struct port_sent udp_transmit(struct port *port, struct rte_mbuf **mbufs, unsigned int count)
{
	const struct udp_port *udp = (struct udp_port *)port;
	struct port_sent sent = {0};
	bool merge = udp->has_gso;

	count = RTE_MIN(count, (unsigned int)MACSEC_BURST_MAX);
	while (sent.count < count && !sent.refused) {
		const unsigned int more =
			send_some(udp, mbufs + sent.count, count - sent.count, merge);

		sent.count += more;
		if (more > 0)
			continue;
		if (errno == EAGAIN)
			break;
		/* A route may refuse only GSO, so a run gets a second try in pieces. */
		sent.refused = !merge;
		sent.cause = errno == EMSGSIZE ? PORT_TOO_LONG : PORT_NO_ROUTE;
		merge = false;
	}
	port_count(&port->counts.tx_frames, sent.count);
	rte_pktmbuf_free_bulk(mbufs, sent.count);
	return sent;
}

/* A socket has no carrier of its own. Whether a peer is there, only its link can tell. */
static void udp_refresh(struct port *port, struct port_status *found)
{
	const struct udp_port *udp = (struct udp_port *)port;
	uint32_t memory[SK_MEMINFO_VARS] = {0};

	getsockopt(udp->fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof(memory)});
	found->rx_missed = memory[SK_MEMINFO_DROPS];
	found->carrier = true;
	memcpy(found->address, udp->address, sizeof(found->address));
}

static bool udp_close(struct port *port)
{
	const struct udp_port *udp = (struct udp_port *)port;

	if (udp->fd >= 0)
		close(udp->fd);
	port_free(port);
	return true;
}

/*
 * RFC 7348 section 4.3: a tunnel's end must not fragment. "Probe" forbids that to routers and to
 * our own kernel, and pays no heed to ICMP about the path's MTU, which anyone could forge.
 */
static bool set_ip_options(int fd, int family)
{
	if (family == AF_INET)
		return socket_set(fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE) &&
		       socket_set(fd, SOL_IP, IP_PKTINFO, 1) &&
		       socket_set(fd, SOL_IP, IP_RECVTOS, 1);
	return socket_set(fd, SOL_IPV6, IPV6_V6ONLY, 1) &&
	       socket_set(fd, SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE) &&
	       socket_set(fd, SOL_IPV6, IPV6_DONTFRAG, 1) &&
	       socket_set(fd, SOL_IPV6, IPV6_RECVPKTINFO, 1) &&
	       socket_set(fd, SOL_IPV6, IPV6_RECVTCLASS, 1);
}

static const char *advice_on_binding(int error)
{
	switch (error) {
	case EADDRINUSE:
		return "; another program or a vxlan interface has that port, so choose another";
	case EADDRNOTAVAIL:
		return "; give one of this host's addresses, or 0.0.0.0 or [::] for all of them";
	case EACCES:
		return "; a port below 1024 opens only at start, with CAP_NET_BIND_SERVICE";
	default:
		return "";
	}
}

static bool open_socket(struct udp_port *udp, const struct endpoint *local, struct fault *fault)
{
	union address address;
	const socklen_t length = write_address(&address, &(struct udp_route){.peer = *local});

	udp->fd = socket(local->family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (udp->fd < 0 || !set_ip_options(udp->fd, local->family) ||
	    bind(udp->fd, &address.any, length) != 0)
		return fault_set(fault, "%s: cannot open the socket: %s%s", udp->port.name,
				 strerror(errno), advice_on_binding(errno));
	socket_enlarge_buffers(udp->fd);
	udp->has_gso = socket_set(udp->fd, SOL_UDP, UDP_SEGMENT, 0);
	socket_set(udp->fd, SOL_UDP, UDP_GRO, 1);
	return true;
}

struct port *port_udp_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = udp_receive,
		.transmit = udp_transmit,
		.refresh = udp_refresh,
		.grow = port_pool_grow,
		.close = udp_close,
	};
	struct udp_port *udp = port_create(sizeof(*udp), &driver, config, fault);

	if (!udp)
		return NULL;
	if (!open_socket(udp, &config->local, fault) ||
	    !port_pool_create(&udp->port, config, SOCKET_ID_ANY, fault)) {
		udp_close(&udp->port);
		return NULL;
	}
	/* For default SCIs, which must differ between gateways whose site files are alike. */
	randombytes_buf(udp->address, sizeof(udp->address));
	udp->address[0] = (udp->address[0] & ~GROUP_ADDRESS_BIT) | LOCAL_ADDRESS_BIT;
	udp->next_packet = udp->packet_count = MACSEC_BURST_MAX;
	udp->port.wait_fd = udp->fd;
	/* Each link has a path of its own, and keeps to that path's MTU by itself. */
	udp->port.max_frame_bytes = MAX_PAYLOAD_BYTES;
	return &udp->port;
}
