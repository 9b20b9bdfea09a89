/* A control request on the wire: one line of JSON, such as {"command": "rekey", "link": "wan"}. */
#ifndef MACSECD_CONTROL_REQUEST_H
#define MACSECD_CONTROL_REQUEST_H

#include <jansson.h>
#include <stdint.h>

#include "src/common/fault.h"
#include "src/control/audit.h"

enum {
	REQUEST_MAX_BYTES = 4096
};

enum request_command {
	REQUEST_SHOW,
	REQUEST_RELOAD,
	REQUEST_REKEY,
	REQUEST_RESET_RX,
	REQUEST_CLEAR,
	REQUEST_PING,
	REQUEST_PATH_MTU,
	REQUEST_CAPTURE,
};

struct request {
	enum request_command command;
	const char *link; /**< For all but reload, and optional for show. */
	bool now;         /**< For reload: removed keys get no grace. */
	bool dry_run;     /**< For reload: nothing is applied. */

	/* For ping and path-mtu, which send one probe each. */
	const char *peer; /**< An SCI or a name, or NULL for the only peer. */
	int size;         /**< Of the frame, or the carrier's MTU to try. */
	int wait_ms;

	/* For capture. */
	bool secure;
	const json_t *filter; /**< BPF: four numbers for each instruction. */

	/* The server fills in the rest. */
	struct requester who;
	uint64_t serial; /**< From 1. */
	uint64_t asked_ms;
	struct bufferevent *stream;
	bool repeat; /**< The handler has seen it before, and answered "later". */
};

/** @return The JSON that @p request points into, for the caller to release; NULL for a bad line. */
json_t *request_parse(const char *line, size_t length, struct request *request,
		      struct fault *fault);

#endif
