/* Options for the kernel's sockets that serve as ports. */
#ifndef MACSECD_DATAPLANE_PORT_SOCKET_H
#define MACSECD_DATAPLANE_PORT_SOCKET_H

#include <stdbool.h>
#include <sys/socket.h>

enum {
	SOCKET_BUFFER_BYTES = 4 << 20
};

static inline bool socket_set(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value)) == 0;
}

/** Without CAP_NET_ADMIN, only as far as net.core.rmem_max and wmem_max allow. */
static inline void socket_enlarge_buffers(int fd)
{
	if (!socket_set(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER_BYTES))
		socket_set(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
	if (!socket_set(fd, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER_BYTES))
		socket_set(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
}

#endif
