/* Requests to a running daemon, and its replies, which src/control/server.h describes. */
#ifndef MACSECD_CTL_CLIENT_H
#define MACSECD_CTL_CLIENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct client_request {
	const char *command;
	const char *link; /**< Or NULL. */
	bool now;
	bool dry_run;
	json_t *more; /**< NULL, or an object of further fields, which stays the caller's. */
};

/**
 * Sends one request to @p socket_path, or to the usual socket if that is NULL, and prints what the
 * reply has for standard error.
 * @return The reply; or NULL, after saying why there is none.
 */
json_t *client_ask(const char *socket_path, struct client_request request);

/** Likewise, but leaves in @p stream the connection, on which more follows a reply of success. */
json_t *client_ask_and_listen(const char *socket_path, struct client_request request,
			      FILE **stream);

/** Prints what the reply has for standard output. */
void client_print_out(const json_t *reply);

/** Prints a part of a reply as --json asks. */
void client_print_json(const json_t *part);

/** Likewise, and frees @p result. */
void client_print_new_json(json_t *result);

/** Frees the reply. @return The exit status that it gave. */
int client_finish(json_t *reply);

#endif
