/* The control socket: a request in, a reply out, and no patience with a client that misbehaves. */
#ifndef MACSECD_CONTROL_SERVER_H
#define MACSECD_CONTROL_SERVER_H

#include <event2/event.h>

#include "src/control/request.h"

/**
 * @return A new reference to the reply: {"exit": the client's exit status, "out": text for its
 * standard output, "err": text for its standard error, "status": the document that show prints,
 * "reload" or "echo": what came of one}. All but "exit" are optional. Or {"later": true}, to be
 * asked again every 10 ms for up to 20 s. Or {"taken": true}, if it has taken over the request's
 * stream. One reply to a plain show may serve several clients.
 */
typedef json_t *server_handler(void *context, const struct request *request);

struct server;

/** Listens on @p path, with mode 0600. Replaces a stale socket, but never a live one. */
struct server *server_open(struct event_base *events, const char *path, server_handler *handler,
			   void *context, struct fault *fault);

/** Removes the socket. @p server may be NULL. */
void server_close(struct server *server);

#endif
