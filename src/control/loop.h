/* The control thread's event loop: signals and timers, beside the servers' own events. */
#ifndef MACSECD_CONTROL_LOOP_H
#define MACSECD_CONTROL_LOOP_H

#include "src/control/server.h"
#include "src/control/watchdog.h"

struct loop {
	struct event_base *events;
	struct site *site;
	const char *config_path;
	struct watchdog *watchdog;
};

/** A server_handler whose context is the loop. */
json_t *loop_answer(void *context, const struct request *request);

/** Runs until SIGTERM or SIGINT, or until the input files end. */
bool loop_run(struct loop *loop, struct fault *fault);

#endif
