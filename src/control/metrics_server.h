/* Serves /metrics over HTTP. */
#ifndef MACSECD_CONTROL_METRICS_SERVER_H
#define MACSECD_CONTROL_METRICS_SERVER_H

#include <event2/event.h>
#include <jansson.h>

#include "src/common/endpoint.h"
#include "src/common/fault.h"

/** @return A new reference to the document that show prints, or NULL if memory is short. */
typedef json_t *status_source(void *context);

struct metrics_server;

struct metrics_server *metrics_server_open(struct event_base *events, const struct endpoint *local,
					   status_source *source, void *context,
					   struct fault *fault);

/** @p server may be NULL. */
void metrics_server_close(struct metrics_server *server);

#endif
