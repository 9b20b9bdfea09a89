/* memif's control channel. Nothing that the peer says is used unchecked. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/dataplane/port/memif.h"

enum {
	VERSION = 0x0200,
	COOKIE = 0x3e31f20,
	MODE_ETHERNET = 0,
	RING_TO_SERVER = 1,
	LOG2_RING_SIZE = 10,
	MAX_LOG2_RING_SIZE = 14,
	REPLY_TIMEOUT_MS = 5000,
};

enum message_type {
	ACK = 1,
	HELLO,
	INIT,
	ADD_REGION,
	ADD_RING,
	CONNECT,
	CONNECTED,
	DISCONNECT,
};

#pragma pack(push, 1)
struct message {
	uint16_t type;
	union {
		uint8_t padding[126];
		struct {
			char name[32];
			uint16_t min_version, max_version;
			uint16_t last_region, last_ring_to_client, last_ring_to_server;
			uint8_t max_log2_ring_size;
		} hello;
		struct {
			uint16_t version;
			uint32_t id;
			uint8_t mode;
			char secret[24];
			char name[32];
		} init;
		struct {
			uint16_t index;
			uint64_t size;
		} region;
		struct {
			uint16_t flags, index, region;
			uint32_t offset;
			uint8_t log2_size;
		} ring;
		char interface_name[32];
		struct {
			uint32_t code;
			char reason[96];
		} disconnect;
	};
};
#pragma pack(pop)

union passed_fd {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

static bool send_message(const struct memif_session *session, struct message message, int fd)
{
	struct iovec body = {&message, sizeof(message)};
	struct msghdr envelope = {.msg_iov = &body, .msg_iovlen = 1};
	union passed_fd passed = {0};

	if (fd >= 0) {
		passed.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(fd)),
						 .cmsg_level = SOL_SOCKET,
						 .cmsg_type = SCM_RIGHTS};
		memcpy(CMSG_DATA(&passed.header), &fd, sizeof(fd));
		envelope.msg_control = &passed;
		envelope.msg_controllen = sizeof(passed);
	}
	return sendmsg(session->socket, &envelope, MSG_NOSIGNAL) == sizeof(message);
}

static bool socket_is_ready(const struct memif_session *session, int timeout_ms)
{
	struct pollfd waits[] = {{session->socket, POLLIN, 0}, {session->wake_fd, POLLIN, 0}};
	int ready;

	do
		ready = poll(waits, 2, timeout_ms);
	while (ready < 0 && errno == EINTR);
	return ready > 0 && !waits[1].revents;
}

/* The caller closes @p fd, unless that is -1, whatever the result. */
static bool receive_message(const struct memif_session *session, struct message *message, int *fd,
			    struct fault *fault)
{
	struct iovec body = {message, sizeof(*message)};
	union passed_fd passed = {0};
	/* Room for exactly one descriptor: the kernel closes any more. */
	struct msghdr envelope = {.msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = &passed,
				  .msg_controllen = CMSG_LEN(sizeof(*fd))};
	ssize_t length = socket_is_ready(session, REPLY_TIMEOUT_MS)
				 ? recvmsg(session->socket, &envelope, MSG_CMSG_CLOEXEC)
				 : -1;

	*fd = -1;
	if (passed.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&passed.header), sizeof(*fd));
	if (length <= 0)
		return false;
	if (length != sizeof(*message))
		return fault_set(fault, "the peer does not speak memif");
	if (message->type == DISCONNECT)
		return fault_set(fault, "the peer says: %.96s", message->disconnect.reason);
	return true;
}

static bool expect(const struct memif_session *session, enum message_type type,
		   struct message *message, struct fault *fault)
{
	int fd;
	bool received = receive_message(session, message, &fd, fault);

	close_if_open(fd);
	return received &&
	       (message->type == type || fault_set(fault, "the peer sent a message out of turn"));
}

static bool map_region(struct memif_session *session, int fd, size_t size, struct fault *fault)
{
	struct stat status;
	void *bytes;

	if (session->region_count == MEMIF_MAX_REGIONS)
		return fault_set(fault, "the peer has more than %d regions", MEMIF_MAX_REGIONS);
	if (fstat(fd, &status) != 0 || (size_t)status.st_size < size)
		return fault_set(fault, "the peer's memory is missing, or smaller than it says");
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return fault_set(fault, "cannot map shared memory: %s", strerror(errno));
	session->regions[session->region_count++] = (struct memif_region){bytes, size};
	return true;
}

static size_t ring_bytes(unsigned int log2_size)
{
	return sizeof(struct memif_shared_ring) + (sizeof(struct memif_descriptor) << log2_size);
}

static bool adopt_ring(struct memif_session *session, const struct message *message, int fd,
		       struct fault *fault)
{
	struct memif_ring *ring =
		message->ring.flags & RING_TO_SERVER ? &session->to_server : &session->to_client;
	const struct memif_region *region;

	if (message->ring.index != 0 || ring->shared)
		return fault_set(fault, "the peer has several queues; give it one each way");
	if (message->ring.region >= session->region_count ||
	    message->ring.log2_size > MAX_LOG2_RING_SIZE ||
	    message->ring.offset % _Alignof(struct memif_shared_ring) != 0)
		return fault_set(fault, "the peer described an impossible ring");
	region = &session->regions[message->ring.region];
	if (message->ring.offset + ring_bytes(message->ring.log2_size) > region->size)
		return fault_set(fault, "the peer's ring is outside its memory");
	ring->shared = (struct memif_shared_ring *)(region->bytes + message->ring.offset);
	ring->size = 1U << message->ring.log2_size;
	ring->interrupt_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fcntl(ring->interrupt_fd, F_SETFL, O_NONBLOCK) == 0 ||
	       fault_set(fault, "the peer's ring has no interrupt line");
}

static bool is_ring(const struct memif_ring *ring)
{
	return ring->shared && ring->shared->cookie == COOKIE;
}

static bool obey(struct memif_session *session, const struct message *message, int fd,
		 struct fault *fault)
{
	switch (message->type) {
	case INIT:
		return (message->init.version == VERSION && message->init.mode == MODE_ETHERNET) ||
		       fault_set(fault, "the peer must use memif 2.0 in Ethernet mode");
	case ADD_REGION:
		return message->region.index == session->region_count
			       ? map_region(session, fd, message->region.size, fault)
			       : fault_set(fault, "the peer's regions are out of order");
	case ADD_RING:
		return adopt_ring(session, message, fd, fault);
	case CONNECT:
		if (!is_ring(&session->to_server) || !is_ring(&session->to_client))
			return fault_set(fault, "the peer needs a ring each way");
		session->to_server.shared->flags = MEMIF_RING_POLLED;
		return true;
	default:
		return fault_set(fault, "the peer sent a message out of turn");
	}
}

bool memif_session_serve(struct memif_session *session, struct fault *fault)
{
	struct message request = {0};
	struct message reply = {HELLO, .hello = {"macsecd", VERSION, VERSION, MEMIF_MAX_REGIONS - 1,
						 0, 0, MAX_LOG2_RING_SIZE}};

	while (send_message(session, reply, -1)) {
		int fd;
		bool obeyed;

		if (reply.type == CONNECTED)
			return true;
		obeyed = receive_message(session, &request, &fd, fault) &&
			 obey(session, &request, fd, fault);
		close_if_open(fd);
		if (!obeyed)
			break;
		reply = request.type == CONNECT
				? (struct message){CONNECTED, .interface_name = "macsecd"}
				: (struct message){.type = ACK};
	}
	return false;
}

static bool ask(const struct memif_session *session, struct message request, int fd,
		struct fault *fault)
{
	struct message reply;

	return send_message(session, request, fd) &&
	       expect(session, request.type == CONNECT ? CONNECTED : ACK, &reply, fault);
}

/* Region 0 holds both rings, and then the buffers of each. */
static bool offer_ring(struct memif_session *session, struct memif_ring *ring,
		       unsigned int log2_size, struct fault *fault)
{
	bool to_server = ring == &session->to_server;
	uint32_t offset = to_server ? 0 : ring_bytes(LOG2_RING_SIZE);

	ring->shared = (struct memif_shared_ring *)(session->regions[0].bytes + offset);
	ring->shared->cookie = COOKIE;
	ring->shared->flags = to_server ? 0 : MEMIF_RING_POLLED;
	ring->size = 1U << log2_size;
	ring->buffers_offset = 2 * ring_bytes(LOG2_RING_SIZE) +
			       (to_server ? 0 : session->buffer_bytes << log2_size);
	ring->interrupt_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	return ask(session,
		   (struct message){ADD_RING, .ring = {to_server ? RING_TO_SERVER : 0, 0, 0, offset,
						       log2_size}},
		   ring->interrupt_fd, fault);
}

static bool offer_memory(struct memif_session *session, unsigned int log2_size, struct fault *fault)
{
	size_t size =
		2 * (ring_bytes(LOG2_RING_SIZE) + ((size_t)session->buffer_bytes << log2_size));
	int fd = memfd_create("memif", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	bool offered;

	if (fd < 0 || ftruncate(fd, (off_t)size) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
		offered = fault_set(fault, "cannot make shared memory: %s", strerror(errno));
	else
		offered =
			map_region(session, fd, size, fault) &&
			ask(session, (struct message){ADD_REGION, .region = {0, size}}, fd, fault);
	close_if_open(fd);
	return offered;
}

bool memif_session_join(struct memif_session *session, struct fault *fault)
{
	struct message message;
	unsigned int log2_size;

	if (!expect(session, HELLO, &message, fault))
		return false;
	if (message.hello.min_version > VERSION || message.hello.max_version < VERSION)
		return fault_set(fault, "the peer must use memif 2.0");
	log2_size = message.hello.max_log2_ring_size < LOG2_RING_SIZE
			    ? message.hello.max_log2_ring_size
			    : LOG2_RING_SIZE;
	return ask(session, (struct message){INIT, .init = {.version = VERSION, .name = "macsecd"}},
		   -1, fault) &&
	       offer_memory(session, log2_size, fault) &&
	       offer_ring(session, &session->to_server, log2_size, fault) &&
	       offer_ring(session, &session->to_client, log2_size, fault) &&
	       ask(session, (struct message){CONNECT, .interface_name = "macsecd"}, -1, fault);
}

struct memif_session memif_session_of(int socket, int wake_fd, uint32_t buffer_bytes)
{
	return (struct memif_session){
		.socket = socket,
		.wake_fd = wake_fd,
		.buffer_bytes = buffer_bytes,
		.to_server.interrupt_fd = -1,
		.to_client.interrupt_fd = -1,
	};
}

/* Once the rings run, the only message left is a farewell. */
void memif_session_wait(struct memif_session *session)
{
	socket_is_ready(session, -1);
}

void memif_session_end(struct memif_session *session)
{
	close(session->socket);
	close_if_open(session->to_server.interrupt_fd);
	close_if_open(session->to_client.interrupt_fd);
	for (size_t i = 0; i < session->region_count; i++)
		munmap(session->regions[i].bytes, session->regions[i].size);
}
