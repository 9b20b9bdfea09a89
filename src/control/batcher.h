/*
 * The status of thousands of links takes a second to render. Clients that ask for it meanwhile
 * share the next rendering, which begins after they asked and so is never stale. Between two
 * renderings the event loop gets as much time again, for the replies and for other commands.
 */
#ifndef MACSECD_CONTROL_BATCHER_H
#define MACSECD_CONTROL_BATCHER_H

#include <event2/event.h>
#include <stdbool.h>

struct batcher {
	struct event *timer;
	uint64_t not_before_ms;
	void (*serve_all)(void *context);
	void *context;
};

bool batcher_init(struct batcher *batcher, struct event_base *events,
		  void (*serve_all)(void *context), void *context);

/** @p batcher may be zeroed. */
void batcher_clear(struct batcher *batcher);

/** Has serve_all() called soon, once for all who ask until then. */
void batcher_ask(struct batcher *batcher);

#endif
