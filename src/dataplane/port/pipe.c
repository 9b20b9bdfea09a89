#include "src/dataplane/port/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 1000
};

struct pipe_end {
	int fd;
	const atomic_bool *stopping;
};

/* After a failed call: waits until another is worth making, or returns false with errno. */
static bool await(const struct pipe_end *end, short event)
{
	if (errno != EAGAIN)
		return false;
	if (poll(&(struct pollfd){end->fd, event, 0}, 1, PATIENCE_MS) != 0 || !*end->stopping)
		return true;
	errno = ETIMEDOUT;
	return false;
}

static ssize_t read_some(void *cookie, char *bytes, size_t count)
{
	const struct pipe_end *end = cookie;
	ssize_t length;

	do
		length = read(end->fd, bytes, count);
	while (length < 0 && await(end, POLLIN));
	return length;
}

/* stdio takes a short count for an error. */
static ssize_t write_all(void *cookie, const char *bytes, size_t count)
{
	const struct pipe_end *end = cookie;
	size_t done = 0;

	while (done < count) {
		ssize_t length = write(end->fd, bytes + done, count - done);

		if (length >= 0)
			done += length;
		else if (!await(end, POLLOUT))
			break;
	}
	return (ssize_t)done;
}

static int close_end(void *cookie)
{
	struct pipe_end *end = cookie;
	int fd = end->fd;

	free(end);
	return close(fd);
}

FILE *pipe_stream_open(int fd, const char *mode, const atomic_bool *stopping)
{
	static const cookie_io_functions_t functions = {
		.read = read_some, .write = write_all, .close = close_end};
	struct pipe_end *end = malloc(sizeof(*end));
	FILE *stream = NULL;

	if (end && fcntl(fd, F_SETFL, O_NONBLOCK) == 0) {
		*end = (struct pipe_end){fd, stopping};
		stream = fopencookie(end, mode, functions);
	}
	if (!stream)
		free(end);
	return stream;
}

bool pipe_stream_is_ready(const FILE *stream, int fd)
{
	/* glibc has no call for what it has read ahead, but these two fields are in its ABI. */
	return stream->_IO_read_ptr < stream->_IO_read_end ||
	       poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0;
}
