#include "src/control/metrics_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "src/common/clock.h"
#include "src/control/batcher.h"
#include "src/control/listener.h"
#include "src/status/metrics.h"

enum {
	MAX_HEADER_BYTES = 8192,
	SWEEP_MS = 100,
};

/*
 * libevent 2.1 limits neither the number of connections nor the time that a request takes, so we
 * hold a reference to each one's stream, and can end it.
 */
struct connection {
	struct bufferevent *stream;
	uint64_t deadline_ms;
	struct evhttp_request *scrape; /* While it waits for the metrics. */
};

struct metrics_server {
	struct evhttp *http;
	struct evconnlistener *listener;
	struct event *sweep;
	struct batcher scrapes;
	status_source *source;
	void *context;
	size_t count;
	struct connection connections[LISTENER_MAX_CLIENTS]; /* Oldest first. */
};

static bool finished(const struct connection *connection)
{
	bufferevent_event_cb on_event;

	bufferevent_getcb(connection->stream, NULL, NULL, &on_event, NULL);
	return !on_event;
}

/* Drops what is finished or overdue, and the oldest of the rest until only `most` are left. */
static void prune(struct metrics_server *server, size_t most)
{
	uint64_t now_ms = clock_ms();
	size_t kept = 0;

	for (size_t i = 0; i < server->count; i++) {
		struct connection connection = server->connections[i];

		if (!finished(&connection) && now_ms < connection.deadline_ms &&
		    server->count - i <= most) {
			server->connections[kept++] = connection;
			continue;
		}
		/* This frees the request, even if its client has gone. */
		if (connection.scrape)
			evhttp_send_error(connection.scrape, HTTP_SERVUNAVAIL, NULL);
		bufferevent_trigger_event(connection.stream, BEV_EVENT_ERROR, 0);
		bufferevent_decref(connection.stream);
	}
	server->count = kept;
}

static void sweep_soon(struct metrics_server *server)
{
	if (server->count > 0 && !evtimer_pending(server->sweep, NULL))
		evtimer_add(server->sweep, &(struct timeval){.tv_usec = SWEEP_MS * 1000});
}

static void on_sweep(evutil_socket_t unused, short what, void *server)
{
	(void)unused;
	(void)what;
	prune(server, LISTENER_MAX_CLIENTS);
	sweep_soon(server);
}

static struct bufferevent *on_connection(struct event_base *events, void *context)
{
	struct metrics_server *server = context;
	struct bufferevent *stream = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);

	if (!stream)
		return NULL;
	prune(server, LISTENER_MAX_CLIENTS - 1);
	bufferevent_incref(stream);
	server->connections[server->count++] =
		(struct connection){stream, clock_ms() + LISTENER_REQUEST_MS, NULL};
	listener_pace(server->listener, server->count);
	sweep_soon(server);
	return stream;
}

/* The bytes of @p text are shared, not copied. It is NULL if memory was short. */
static void answer(struct evhttp_request *scrape, struct evbuffer *text)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(scrape);

	if (!text ||
	    evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(scrape), text) != 0) {
		evhttp_send_error(scrape, HTTP_SERVUNAVAIL, NULL);
		return;
	}
	evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
	evhttp_add_header(headers, "Connection", "close");
	evhttp_send_reply(scrape, HTTP_OK, "OK", NULL);
}

static void answer_all(void *context)
{
	struct metrics_server *server = context;
	json_t *status = server->source(server->context);
	struct evbuffer *text = status ? evbuffer_new() : NULL;

	if (text)
		metrics_write(text, status);
	json_decref(status);
	for (size_t i = 0; i < server->count; i++) {
		struct connection *connection = &server->connections[i];

		if (!connection->scrape)
			continue;
		answer(connection->scrape, text);
		connection->scrape = NULL;
		connection->deadline_ms = clock_ms() + LISTENER_REPLY_MS;
	}
	if (text)
		evbuffer_free(text);
}

static void on_scrape(struct evhttp_request *request, void *context)
{
	struct metrics_server *server = context;
	struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));

	for (size_t i = 0; i < server->count; i++) {
		if (server->connections[i].stream == stream) {
			server->connections[i] = (struct connection){stream, UINT64_MAX, request};
			batcher_ask(&server->scrapes);
			return;
		}
	}
	answer(request, NULL);
}

static void on_other_path(struct evhttp_request *request, void *context)
{
	(void)context;
	evhttp_send_error(request, HTTP_NOTFOUND, "Only /metrics is here");
}

static struct evconnlistener *listen_on(struct event_base *events, const struct endpoint *local)
{
	struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(local->port)};
	struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(local->port)};
	const bool is_v6 = local->family == AF_INET6;

	memcpy(&v4.sin_addr, local->address, sizeof(v4.sin_addr));
	memcpy(&v6.sin6_addr, local->address, sizeof(v6.sin6_addr));
	return evconnlistener_new_bind(
		events, NULL, NULL,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, SOMAXCONN,
		is_v6 ? (struct sockaddr *)&v6 : (struct sockaddr *)&v4,
		is_v6 ? (int)sizeof(v6) : (int)sizeof(v4));
}

/* On success the HTTP server owns the listener. */
static bool serve(struct metrics_server *server, struct event_base *events)
{
	server->http = evhttp_new(events);
	server->sweep = evtimer_new(events, on_sweep, server);
	if (!server->http || !server->sweep ||
	    !batcher_init(&server->scrapes, events, answer_all, server) ||
	    evhttp_set_cb(server->http, "/metrics", on_scrape, server) != 0)
		return false;
	evhttp_set_gencb(server->http, on_other_path, NULL);
	evhttp_set_bevcb(server->http, on_connection, server);
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(server->http, MAX_HEADER_BYTES);
	evhttp_set_max_body_size(server->http, 0);
	listener_rest_on_errors(server->listener);
	return evhttp_bind_listener(server->http, server->listener) != NULL;
}

struct metrics_server *metrics_server_open(struct event_base *events, const struct endpoint *local,
					   status_source *source, void *context,
					   struct fault *fault)
{
	struct evconnlistener *listener = listen_on(events, local);

	if (!listener) {
		fault_set(fault,
			  "cannot serve metrics on %s port %u: %m; set metrics to an address of "
			  "this box, with a port that is free",
			  endpoint_address_text(local).text, local->port);
		return NULL;
	}

	struct metrics_server *server = malloc(sizeof(*server));

	if (server) {
		*server = (struct metrics_server){
			.listener = listener, .source = source, .context = context};
		if (serve(server, events))
			return server;
	}
	evconnlistener_free(listener);
	metrics_server_close(server);
	fault_set(fault, "out of memory");
	return NULL;
}

void metrics_server_close(struct metrics_server *server)
{
	if (!server)
		return;
	prune(server, 0);
	batcher_clear(&server->scrapes);
	if (server->sweep)
		event_free(server->sweep);
	if (server->http)
		evhttp_free(server->http);
	free(server);
}
