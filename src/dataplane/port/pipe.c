#include "src/dataplane/port/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/common/array.h"
#include "src/dataplane/port/duty.h"

struct pipe_reader {
	int pipe;
	/* A pair of sockets that keep each packet apart, wake workers, and hold the thread back. */
	int thread_end;
	int worker_end;

	pcap_t *capture;
	pthread_t thread;
	bool has_thread;
	atomic_int ending; /* What pcap_next_ex() last returned. */

	uint32_t most_bytes;
	struct pcap_pkthdr header; /* These two are the packet that a worker last took. */
	uint8_t bytes[];
};

struct pipe_reader *pipe_reader_create(uint32_t most_bytes)
{
	struct pipe_reader *reader = calloc(1, sizeof(*reader) + most_bytes);
	int ends[2];

	if (!reader || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
		free(reader);
		return NULL;
	}
	reader->pipe = -1;
	reader->thread_end = ends[0];
	reader->worker_end = ends[1];
	reader->most_bytes = most_bytes;
	return reader;
}

static ssize_t read_stream(void *cookie, char *bytes, size_t count)
{
	const struct pipe_reader *reader = cookie;
	/* Nothing is ever sent to the thread, so its socket stirs only to say that it must end. */
	struct pollfd waits[] = {{reader->pipe, POLLIN, 0}, {reader->thread_end, POLLIN, 0}};

	while (!waits[1].revents) {
		ssize_t length = read(reader->pipe, bytes, count);

		if (length >= 0 || errno != EAGAIN)
			return length;
		poll(waits, ARRAY_SIZE(waits), -1);
	}
	errno = ECANCELED;
	return -1;
}

FILE *pipe_reader_stream(struct pipe_reader *reader, int fd)
{
	FILE *stream =
		fcntl(fd, F_SETFL, O_NONBLOCK) == 0
			? fopencookie(reader, "r", (cookie_io_functions_t){.read = read_stream})
			: NULL;

	if (stream)
		reader->pipe = fd;
	return stream;
}

static bool pass_on(const struct pipe_reader *reader, struct pcap_pkthdr *header,
		    const uint8_t *bytes)
{
	struct iovec parts[] = {
		{header, sizeof(*header)},
		{(void *)bytes, MIN(header->caplen, reader->most_bytes)},
	};
	const struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};

	return TEMP_FAILURE_RETRY(sendmsg(reader->thread_end, &message, MSG_NOSIGNAL)) > 0;
}

static void *read_packets(void *argument)
{
	struct pipe_reader *reader = argument;
	struct pcap_pkthdr *header;
	const uint8_t *bytes;

	do
		reader->ending = pcap_next_ex(reader->capture, &header, &bytes);
	while (reader->ending == 1 && pass_on(reader, header, bytes));
	shutdown(reader->thread_end, SHUT_WR);
	return NULL;
}

bool pipe_reader_start(struct pipe_reader *reader, pcap_t *capture)
{
	reader->capture = capture;
	reader->has_thread =
		port_duty_start(&reader->thread, "pipe", PORT_DUTY_NONE, read_packets, reader);
	return reader->has_thread;
}

int pipe_reader_fd(const struct pipe_reader *reader)
{
	return reader->worker_end;
}

int pipe_reader_next(struct pipe_reader *reader, struct pcap_pkthdr **header, const uint8_t **bytes)
{
	struct iovec parts[] = {
		{&reader->header, sizeof(reader->header)},
		{reader->bytes, reader->most_bytes},
	};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
	const ssize_t length = recvmsg(reader->worker_end, &message, MSG_DONTWAIT);

	*header = &reader->header;
	*bytes = reader->bytes;
	if (length == 0)
		return reader->ending == PCAP_ERROR_BREAK ? PCAP_ERROR_BREAK : PCAP_ERROR;
	return length > 0;
}

void pipe_reader_destroy(struct pipe_reader *reader)
{
	if (!reader)
		return;
	shutdown(reader->worker_end, SHUT_RDWR);
	if (reader->has_thread)
		pthread_join(reader->thread, NULL);
	if (reader->pipe >= 0)
		close(reader->pipe);
	close(reader->thread_end);
	close(reader->worker_end);
	free(reader);
}

/*
 * A pipe would take the first part of a long write, and does not say how much room it has. Linux
 * keeps its bytes in pages, and starts a new one only for what the last cannot hold. So all but the
 * first and the last are half full on average. A writable pipe also takes PIPE_BUF bytes whole.
 */
size_t pipe_room(int fd, size_t least)
{
	struct pollfd state = {fd, POLLOUT, 0};
	long size = fcntl(fd, F_GETPIPE_SZ);
	int unread = 0;

	if (poll(&state, 1, 0) <= 0)
		return 0;
	if (state.revents & POLLERR || ioctl(fd, FIONREAD, &unread) != 0)
		return least;
	if (unread > 0)
		return MAX(size - 2L * unread - 2L * getpagesize(), PIPE_BUF);
	if (size < (long)least)
		size = fcntl(fd, F_SETPIPE_SZ, (int)least);
	return size < 0 ? least : (size_t)size;
}
