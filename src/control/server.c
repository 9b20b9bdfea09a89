#include "src/control/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/common/clock.h"
#include "src/common/field.h"
#include "src/common/folder.h"
#include "src/common/unix_socket.h"
#include "src/control/batcher.h"
#include "src/control/listener.h"

enum {
	REPEAT_MS = 10,
	LATER_MS = 20000,
};

struct client {
	TAILQ_ENTRY(client) entry;
	struct server *server;
	struct bufferevent *stream;
	struct event *deadline;
	bool awaits_status;
	bool answered;
	json_t *parsed; /* What the request points into. */
	struct request request;
};

struct server {
	struct event_base *events;
	struct evconnlistener *listener;
	server_handler *handler;
	void *context;
	TAILQ_HEAD(, client) clients; /* Oldest first. */
	size_t client_count;
	uint64_t requests;
	struct batcher shows;
	ino_t inode;
	char path[];
};

static void dismiss(struct client *client)
{
	TAILQ_REMOVE(&client->server->clients, client, entry);
	client->server->client_count--;
	if (client->deadline)
		event_free(client->deadline);
	if (client->stream)
		bufferevent_free(client->stream);
	json_decref(client->parsed);
	free(client);
}

static bool allow(struct client *client, int milliseconds)
{
	struct timeval time = {milliseconds / 1000, milliseconds % 1000 * 1000};

	/* A handler may have waited for the disk since the loop last read the clock. */
	event_base_update_cache_time(client->server->events);
	return evtimer_add(client->deadline, &time) == 0;
}

static int append(const char *bytes, size_t length, void *buffer)
{
	return evbuffer_add(buffer, bytes, length);
}

/* Takes over the reference to the reply. NULL if memory is short. */
static struct evbuffer *render(json_t *reply)
{
	struct evbuffer *text = evbuffer_new();

	if (text &&
	    (json_dump_callback(reply, append, text, JSON_COMPACT | JSON_REAL_PRECISION(12)) != 0 ||
	     evbuffer_add(text, "\n", 1) != 0)) {
		evbuffer_free(text);
		text = NULL;
	}
	json_decref(reply);
	return text;
}

/* The bytes of @p text are shared, not copied, and last for as long as some client needs them. */
static void send_reply(struct client *client, struct evbuffer *text)
{
	if (!text ||
	    evbuffer_add_buffer_reference(bufferevent_get_output(client->stream), text) != 0) {
		dismiss(client);
		return;
	}
	client->awaits_status = false;
	client->answered = true;
	bufferevent_disable(client->stream, EV_READ);
	allow(client, LISTENER_REPLY_MS);
}

static void answer(struct client *client, json_t *reply)
{
	struct evbuffer *text = render(reply);

	send_reply(client, text);
	if (text)
		evbuffer_free(text);
}

static void refuse(struct client *client, const char *reason)
{
	answer(client, json_pack("{s:i, s:s+}", "exit", 2, "err", reason, "\n"));
}

static void ask_handler(struct client *client)
{
	json_t *reply = client->server->handler(client->server->context, &client->request);

	if (field_flag(reply, "taken")) {
		json_decref(reply);
		client->stream = NULL;
		dismiss(client);
		return;
	}
	if (!field_flag(reply, "later")) {
		answer(client, reply);
		return;
	}
	json_decref(reply);
	client->request.repeat = true;
	bufferevent_disable(client->stream, EV_READ);
	if (clock_ms() - client->request.asked_ms >= LATER_MS || !allow(client, REPEAT_MS))
		answer(client,
		       json_pack("{s:i, s:s}", "exit", 1, "err", "it has not finished in time\n"));
}

static void show_to_all(void *context)
{
	struct server *server = context;
	struct evbuffer *text = render(
		server->handler(server->context, &(struct request){.command = REQUEST_SHOW}));

	for (struct client *client = TAILQ_FIRST(&server->clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, entry);
		if (client->awaits_status)
			send_reply(client, text);
	}
	if (text)
		evbuffer_free(text);
}

static void take_request(struct client *client)
{
	if (client->request.command != REQUEST_SHOW || client->request.link) {
		ask_handler(client);
		return;
	}
	client->awaits_status = true;
	evtimer_del(client->deadline);
	bufferevent_disable(client->stream, EV_READ);
	batcher_ask(&client->server->shows);
}

static bool identify(struct client *client, struct fault *fault)
{
	struct ucred peer;

	if (getsockopt(bufferevent_getfd(client->stream), SOL_SOCKET, SO_PEERCRED, &peer,
		       &(socklen_t){sizeof(peer)}) != 0)
		return fault_set(fault, "cannot tell who is asking: %m");
	client->request.who = (struct requester){peer.uid, peer.pid};
	return true;
}

static void serve(struct client *client, size_t length)
{
	char line[REQUEST_MAX_BYTES];
	struct fault fault;

	evbuffer_remove(bufferevent_get_input(client->stream), line, length);
	client->parsed = request_parse(line, length, &client->request, &fault);
	client->request.serial = ++client->server->requests;
	client->request.asked_ms = clock_ms();
	client->request.stream = client->stream;
	if (client->parsed && identify(client, &fault))
		take_request(client);
	else
		refuse(client, fault.text);
}

static void on_input(struct bufferevent *stream, void *context)
{
	struct evbuffer *input = bufferevent_get_input(stream);
	ssize_t length = evbuffer_search(input, "\n", 1, NULL).pos;
	struct fault fault;

	if (length >= 0 && length < REQUEST_MAX_BYTES) {
		serve(context, length);
	} else if (evbuffer_get_length(input) >= REQUEST_MAX_BYTES) {
		fault_set(&fault, "a request is at most %d bytes", REQUEST_MAX_BYTES);
		refuse(context, fault.text);
	}
}

static void on_sent(struct bufferevent *stream, void *context)
{
	struct client *client = context;

	(void)stream;
	if (client->answered)
		dismiss(client);
}

static void on_hangup(struct bufferevent *stream, short what, void *context)
{
	if ((what & BEV_EVENT_READING) && evbuffer_get_length(bufferevent_get_input(stream)) > 0)
		refuse(context, "a request ends with a newline");
	else
		dismiss(context);
}

static void on_deadline(evutil_socket_t unused, short what, void *context)
{
	struct client *client = context;

	(void)unused;
	(void)what;
	if (client->answered)
		dismiss(client);
	else if (client->parsed)
		ask_handler(client);
	else
		refuse(client, "no request came in time");
}

/* A crowd that says nothing must not cost an honest client its reply. */
static struct client *first_to_go(const struct server *server)
{
	struct client *client;

	TAILQ_FOREACH(client, &server->clients, entry)
		if (!client->parsed)
			return client;
	return TAILQ_FIRST(&server->clients);
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t socket,
			  struct sockaddr *address, int address_bytes, void *context)
{
	struct server *server = context;
	struct client *client = calloc(1, sizeof(*client));

	(void)address;
	(void)address_bytes;
	if (client)
		client->stream =
			bufferevent_socket_new(server->events, socket, BEV_OPT_CLOSE_ON_FREE);
	if (!client || !client->stream) {
		close(socket);
		free(client);
		return;
	}
	if (server->client_count == LISTENER_MAX_CLIENTS)
		dismiss(first_to_go(server));
	client->server = server;
	TAILQ_INSERT_TAIL(&server->clients, client, entry);
	listener_pace(listener, ++server->client_count);

	client->deadline = evtimer_new(server->events, on_deadline, client);
	bufferevent_setcb(client->stream, on_input, on_sent, on_hangup, client);
	if (!client->deadline || !allow(client, LISTENER_REQUEST_MS) ||
	    bufferevent_enable(client->stream, EV_READ) != 0)
		dismiss(client);
}

static bool clear_the_way(const char *path, struct fault *fault)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return true;
	if (!S_ISSOCK(status.st_mode))
		return fault_set(fault,
				 "the control socket's place, %s, is taken by something else; "
				 "move that, or set control to another path",
				 path);

	int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool stale = probe >= 0 && !unix_socket_connect(probe, path) && errno == ECONNREFUSED;

	if (probe >= 0)
		close(probe);
	if (!stale)
		return fault_set(fault,
				 "the control socket %s is in use; stop the other macsecd, or set "
				 "control to another path",
				 path);
	unlink(path);
	return true;
}

static bool listen_on(struct server *server, int socket)
{
	char folder[PATH_MAX];
	struct stat status;

	snprintf(folder, sizeof(folder), "%s", server->path);
	/* The file takes the socket's mode, so there is no moment at which others may connect. */
	if (!folder_create(dirname(folder)) || fchmod(socket, 0600) != 0 ||
	    !unix_socket_bind(socket, server->path) || lstat(server->path, &status) != 0)
		return false;
	server->inode = status.st_ino;
	server->listener = evconnlistener_new(server->events, on_connection, server,
					      LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
					      SOMAXCONN, socket);
	if (!server->listener)
		return false;
	listener_rest_on_errors(server->listener);
	return true;
}

struct server *server_open(struct event_base *events, const char *path, server_handler *handler,
			   void *context, struct fault *fault)
{
	if (!clear_the_way(path, fault))
		return NULL;

	size_t path_bytes = strlen(path) + 1;
	struct server *server = malloc(sizeof(*server) + path_bytes);

	if (!server) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	*server = (struct server){.events = events, .handler = handler, .context = context};
	memcpy(server->path, path, path_bytes);
	TAILQ_INIT(&server->clients);
	/* A client may leave before its reply. */
	signal(SIGPIPE, SIG_IGN);

	int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (descriptor >= 0 && batcher_init(&server->shows, events, show_to_all, server) &&
	    listen_on(server, descriptor))
		return server;
	fault_set(fault,
		  "cannot create the control socket %s: %m; set control to a path that this user "
		  "may write",
		  path);
	if (descriptor >= 0)
		close(descriptor);
	server_close(server);
	return NULL;
}

void server_close(struct server *server)
{
	struct stat status;

	if (!server)
		return;
	for (struct client *client = TAILQ_FIRST(&server->clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, entry);
		dismiss(client);
	}
	if (lstat(server->path, &status) == 0 && status.st_ino == server->inode)
		unlink(server->path);
	if (server->listener)
		evconnlistener_free(server->listener);
	batcher_clear(&server->shows);
	free(server);
}
