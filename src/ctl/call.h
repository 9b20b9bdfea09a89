#ifndef MACSECD_CTL_CALL_H
#define MACSECD_CTL_CALL_H

#include <jansson.h>

#include "src/common/fault.h"

struct call {
	const char *command;
	const char *link; /**< Or NULL. */
	bool now;
};

/** Sends one request. @return The reply, as src/control/server.h has it. */
json_t *call_daemon(const char *socket_path, struct call call, struct fault *fault);

#endif
