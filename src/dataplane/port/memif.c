/*
 * memif as a port. DPDK's own driver unmaps the rings under a polling worker when the peer leaves,
 * which kills the process, and its client never calls again.
 */
#include "src/dataplane/port/memif.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <rte_ether.h>

#include "src/common/folder.h"
#include "src/common/log.h"
#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/duty.h"
#include "src/dataplane/port/gate.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pool.h"

enum {
	RETRY_MS = 100,
	SOCKET_MODE = 0600,
};

struct memif_port {
	struct port port;
	bool server;
	struct rte_ether_addr station;

	/* Both are open while there is a session. */
	struct gate rx_gate;
	struct gate tx_gate;
	struct memif_session session;

	/* A thread finds the peer, and waits for it to leave. */
	struct sockaddr_un address;
	int listener;
	int wake_fd;
	pthread_t thread;
	bool has_thread;
	atomic_bool held_down;
	atomic_bool closing;
	struct fault logged;
};

static volatile struct memif_descriptor *slot_of(const struct memif_ring *ring, uint16_t slot)
{
	return &ring->shared->descriptors[slot & (ring->size - 1)];
}

/* The peer can rewrite a descriptor at any time, so only a copy is checked and used. */
static uint8_t *buffer_of(const struct memif_session *session, struct memif_descriptor descriptor)
{
	if (descriptor.region >= session->region_count ||
	    (size_t)descriptor.offset + descriptor.length >
		    session->regions[descriptor.region].size)
		return NULL;
	return session->regions[descriptor.region].bytes + descriptor.offset;
}

static struct memif_descriptor own_buffer(const struct memif_session *session,
					  const struct memif_ring *ring, uint16_t slot)
{
	return (struct memif_descriptor){
		.length = session->buffer_bytes,
		.offset = ring->buffers_offset + (slot & (ring->size - 1)) * session->buffer_bytes,
	};
}

/* Consumes one frame's descriptors. @return false if it is too long, or not all there. */
static bool gather(const struct memif_port *memif, struct memif_ring *ring, uint16_t end,
		   struct rte_mbuf *mbuf)
{
	struct memif_descriptor descriptor;
	uint32_t length = 0;
	bool whole = true;

	do {
		const uint8_t *buffer;

		descriptor = *slot_of(ring, ring->cursor++);
		buffer = buffer_of(&memif->session, descriptor);
		whole = whole && buffer && descriptor.length <= port_mbuf_room(mbuf) - length;
		if (whole) {
			memcpy(rte_pktmbuf_mtod(mbuf, uint8_t *) + length, buffer,
			       descriptor.length);
			length += descriptor.length;
		}
	} while ((descriptor.flags & MEMIF_DESCRIPTOR_NEXT) && ring->cursor != end);
	mbuf->pkt_len = mbuf->data_len = length;
	return whole && !(descriptor.flags & MEMIF_DESCRIPTOR_NEXT);
}

static void offer_buffers(const struct memif_session *session, const struct memif_ring *ring)
{
	uint16_t head = atomic_load_explicit(&ring->shared->head, memory_order_relaxed);

	if ((uint16_t)(head - ring->cursor) >= ring->size)
		return;
	for (; (uint16_t)(head - ring->cursor) < ring->size; head++)
		*slot_of(ring, head) = own_buffer(session, ring, head);
	atomic_store_explicit(&ring->shared->head, head, memory_order_release);
}

static unsigned int read_ring(struct memif_port *memif, struct rte_mbuf **mbufs)
{
	struct memif_ring *ring =
		memif->server ? &memif->session.to_server : &memif->session.to_client;
	uint16_t start = ring->cursor;
	uint16_t end = atomic_load_explicit(
		memif->server ? &ring->shared->head : &ring->shared->tail, memory_order_acquire);
	unsigned int count = 0;

	for (unsigned int i = 0; i < MACSEC_BURST_MAX && ring->cursor != end; i++) {
		mbufs[count] = rte_pktmbuf_alloc(memif->port.pool);
		if (!mbufs[count]) {
			port_count(&memif->port.counts.rx_no_buffer, 1);
			break;
		}
		if (gather(memif, ring, end, mbufs[count])) {
			count++;
		} else {
			port_count(&memif->port.counts.rx_errors, 1);
			rte_pktmbuf_free(mbufs[count]);
		}
	}
	if (!memif->server)
		offer_buffers(&memif->session, ring);
	else if (ring->cursor != start)
		atomic_store_explicit(&ring->shared->tail, ring->cursor, memory_order_release);
	return count;
}

static unsigned int memif_receive(struct port *port, struct rte_mbuf **mbufs)
{
	struct memif_port *memif = (struct memif_port *)port;
	unsigned int count;

	if (!gate_enter(&memif->rx_gate))
		return 0;
	count = read_ring(memif, mbufs);
	port_count(&memif->port.counts.rx_frames, count);
	gate_leave(&memif->rx_gate);
	return count;
}

/* Spreads a frame over the slots before @p end. @return false if they are too few, or bad. */
static bool scatter(const struct memif_port *memif, struct memif_ring *ring, uint16_t end,
		    const struct rte_mbuf *mbuf)
{
	uint32_t done = 0;

	for (uint16_t slot = ring->cursor; slot != end; slot++) {
		struct memif_descriptor descriptor =
			memif->server ? *slot_of(ring, slot)
				      : own_buffer(&memif->session, ring, slot);
		uint8_t *buffer = buffer_of(&memif->session, descriptor);

		if (!buffer || descriptor.length == 0)
			return false;
		descriptor.length = RTE_MIN(descriptor.length, mbuf->data_len - done);
		memcpy(buffer, rte_pktmbuf_mtod(mbuf, uint8_t *) + done, descriptor.length);
		done += descriptor.length;
		descriptor.flags = done < mbuf->data_len ? MEMIF_DESCRIPTOR_NEXT : 0;
		*slot_of(ring, slot) = descriptor;
		if (done == mbuf->data_len) {
			ring->cursor = slot + 1;
			return true;
		}
	}
	return false;
}

static unsigned int write_ring(struct memif_port *memif, struct rte_mbuf **mbufs,
			       unsigned int count)
{
	struct memif_ring *ring =
		memif->server ? &memif->session.to_client : &memif->session.to_server;
	struct memif_shared_ring *shared = ring->shared;
	uint16_t end = memif->server ? shared->head : shared->tail + ring->size;
	unsigned int sent = 0;

	while (sent < count && scatter(memif, ring, end, mbufs[sent]))
		sent++;
	if (sent == 0)
		return 0;
	*(memif->server ? &shared->tail : &shared->head) = ring->cursor;
	if (!(shared->flags & MEMIF_RING_POLLED))
		eventfd_write(ring->interrupt_fd, 1);
	return sent;
}

static struct port_sent memif_transmit(struct port *port, struct rte_mbuf **mbufs,
				       unsigned int count)
{
	struct memif_port *memif = (struct memif_port *)port;

	if (!gate_enter(&memif->tx_gate))
		return (struct port_sent){0};
	count = write_ring(memif, mbufs, count);
	port_count(&memif->port.counts.tx_frames, count);
	gate_leave(&memif->tx_gate);
	rte_pktmbuf_free_bulk(mbufs, count);
	return (struct port_sent){.count = count};
}

static int open_socket(int type)
{
	return socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* @return A socket, or -1 and errno. */
static int call(const struct memif_port *memif, int type)
{
	int fd = open_socket(type);
	int error;

	if (fd < 0 ||
	    connect(fd, (const struct sockaddr *)&memif->address, sizeof(memif->address)) == 0)
		return fd;
	error = errno;
	close(fd);
	errno = error;
	return -1;
}

/* A peer that keeps failing in the same way is logged once. */
static void log_news(struct memif_port *memif, const struct fault *fault)
{
	if (fault->text[0] && strcmp(fault->text, memif->logged.text) != 0) {
		log_warning("%s: %s", memif->port.name, fault->text);
		memif->logged = *fault;
	}
}

static int meet_peer(struct memif_port *memif)
{
	struct fault fault;
	int fd;

	if (memif->server)
		return accept4(memif->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	fd = call(memif, SOCK_SEQPACKET);
	if (fd < 0) {
		fault_set(&fault, "waiting for a server: %s", strerror(errno));
		log_news(memif, &fault);
	}
	return fd;
}

static void run_session(struct memif_port *memif, int socket)
{
	struct memif_session *session = &memif->session;
	struct fault fault = {""};

	*session = memif_session_of(socket, memif->wake_fd, memif->port.max_frame_bytes);
	if ((memif->server ? memif_session_serve : memif_session_join)(session, &fault)) {
		if (!memif->server)
			offer_buffers(session, &session->to_client);
		memif->logged = fault;
		gate_open(&memif->rx_gate);
		gate_open(&memif->tx_gate);
		memif_session_wait(session);
		gate_close(&memif->tx_gate);
		gate_close(&memif->rx_gate);
	}
	log_news(memif, &fault);
	memif_session_end(session);
}

static void *keep_connected(void *argument)
{
	struct memif_port *memif = argument;

	while (!memif->closing) {
		int socket = memif->held_down ? -1 : meet_peer(memif);
		struct pollfd wake = {memif->wake_fd, POLLIN, 0};
		eventfd_t ignored;

		if (socket >= 0)
			run_session(memif, socket);
		if (poll(&wake, 1, RETRY_MS) > 0)
			eventfd_read(memif->wake_fd, &ignored);
	}
	return NULL;
}

static void memif_refresh(struct port *port, struct port_status *found)
{
	struct memif_port *memif = (struct memif_port *)port;

	found->carrier = memif->tx_gate.open;
	memcpy(found->address, &memif->station, sizeof(found->address));
}

static bool memif_set_link(struct port *port, bool up)
{
	struct memif_port *memif = (struct memif_port *)port;

	if (atomic_exchange(&memif->held_down, !up) == up)
		eventfd_write(memif->wake_fd, 1);
	return true;
}

/* A session keeps the buffers that it has, and a longer frame takes several. */
static bool memif_grow(struct port *port, const struct port_config *config, struct fault *fault)
{
	if (!port_pool_grow(port, config, fault))
		return false;
	port->max_frame_bytes = port_pool_room(port->pool);
	return true;
}

static bool memif_close(struct port *port)
{
	struct memif_port *memif = (struct memif_port *)port;

	if (memif->has_thread) {
		memif->closing = true;
		eventfd_write(memif->wake_fd, 1);
		pthread_join(memif->thread, NULL);
	}
	if (memif->listener >= 0) {
		unlink(memif->address.sun_path);
		close(memif->listener);
	}
	if (memif->wake_fd >= 0)
		close(memif->wake_fd);
	port_free(port);
	return true;
}

/* A server that was killed leaves its socket behind. A live one refuses the wrong type unharmed. */
static void remove_stale_socket(const struct memif_port *memif)
{
	struct stat status;
	int fd;

	if (lstat(memif->address.sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
		return;
	fd = call(memif, SOCK_DGRAM);
	if (fd >= 0)
		close(fd);
	else if (errno == ECONNREFUSED)
		unlink(memif->address.sun_path);
}

static bool start_listening(struct memif_port *memif, struct fault *fault)
{
	const char *path = memif->address.sun_path;
	int fd;

	remove_stale_socket(memif);
	fd = open_socket(SOCK_SEQPACKET);
	/*
	 * A peer sees every frame of the port, so the file is never open to others: it starts with
	 * the socket's mode. Then it gets back whatever the umask took from its owner.
	 */
	if (fd >= 0 && fchmod(fd, SOCKET_MODE) == 0 &&
	    bind(fd, (struct sockaddr *)&memif->address, sizeof(memif->address)) == 0 &&
	    fchmodat(AT_FDCWD, path, SOCKET_MODE, AT_SYMLINK_NOFOLLOW) == 0 && listen(fd, 1) == 0) {
		memif->listener = fd;
		return true;
	}
	fault_set(fault, "%s: cannot listen: %m%s", memif->port.name,
		  errno == EADDRINUSE ? "; only one end may have role = \"server\"" : "");
	if (errno == EROFS)
		folder_advise_read_only_file(fault, path);
	if (fd >= 0)
		close(fd);
	return false;
}

static bool start_thread(struct memif_port *memif, struct fault *fault)
{
	memif->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	memif->has_thread = memif->wake_fd >= 0 &&
			    port_duty_start(&memif->thread, "memif",
					    memif->server ? PORT_DUTY_NONE : PORT_DUTY_CONNECT,
					    keep_connected, memif);
	return memif->has_thread || port_limits_refuse_thread(memif->port.name, fault);
}

static bool set_address(struct memif_port *memif, const char *path, struct fault *fault)
{
	size_t room = sizeof(memif->address.sun_path);

	memif->address.sun_family = AF_UNIX;
	return (size_t)snprintf(memif->address.sun_path, room, "%s", path) < room ||
	       fault_set(fault, "%s: a socket's path must be shorter than %zu bytes",
			 memif->port.name, room);
}

struct port *port_memif_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = memif_receive,
		.transmit = memif_transmit,
		.refresh = memif_refresh,
		.set_link = memif_set_link,
		.grow = memif_grow,
		.close = memif_close,
	};
	struct memif_port *memif = port_create(sizeof(*memif), &driver, config, fault);

	if (!memif)
		return NULL;
	memif->listener = memif->wake_fd = -1;
	memif->server = config->memif_server;
	memif->port.max_frame_bytes = port_frame_room(config);
	rte_eth_random_addr(memif->station.addr_bytes);
	if (set_address(memif, config->device, fault) &&
	    (!memif->server || start_listening(memif, fault)) && start_thread(memif, fault) &&
	    port_pool_create(&memif->port, config, SOCKET_ID_ANY, fault))
		return &memif->port;
	memif_close(&memif->port);
	return NULL;
}
