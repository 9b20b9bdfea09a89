/* The control socket: a request in, a reply out, and no patience with a client that misbehaves. */
#ifndef MACSECD_CONTROL_SERVER_H
#define MACSECD_CONTROL_SERVER_H

#include <event2/event.h>
#include <jansson.h>

#include "src/common/fault.h"
#include "src/control/audit.h"

enum request_command {
	REQUEST_SHOW,
	REQUEST_RELOAD,
	REQUEST_REKEY,
	REQUEST_RESET_RX,
};

struct request {
	enum request_command command;
	const char *link; /**< For rekey and reset-rx. */
	bool now;         /**< For reload: removed keys get no grace. */
	struct requester who;
	bool repeat; /**< The handler has seen it before, and answered "later". */
};

/**
 * @return A new reference to the reply: {"exit": the client's exit status, "out": text for its
 * standard output, "err": text for its standard error, "status": the document that show prints}.
 * All but "exit" are optional. Or {"later": true}, to be asked again every 10 ms for up to 20 s.
 */
typedef json_t *server_handler(void *context, const struct request *request);

struct server;

/** Listens on @p path, with mode 0600. Replaces a stale socket, but never a live one. */
struct server *server_open(struct event_base *events, const char *path, server_handler *handler,
			   void *context, struct fault *fault);

/** Removes the socket. @p server may be NULL. */
void server_close(struct server *server);

#endif
