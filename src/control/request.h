/* A control request on the wire: one line of JSON, such as {"command": "rekey", "link": "wan"}. */
#ifndef MACSECD_CONTROL_REQUEST_H
#define MACSECD_CONTROL_REQUEST_H

#include <jansson.h>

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
};

struct request {
	enum request_command command;
	const char *link; /**< For rekey and reset-rx, and perhaps show. */
	bool now;         /**< For reload: removed keys get no grace. */
	bool dry_run;     /**< For reload: nothing is applied. */
	struct requester who;
	bool repeat; /**< The handler has seen it before, and answered "later". */
};

/** @return The JSON that @p request points into, for the caller to release; NULL for a bad line. */
json_t *request_parse(const char *line, size_t length, struct request *request,
		      struct fault *fault);

#endif
