#include "src/control/batcher.h"

#include "src/common/clock.h"

static void on_timer(evutil_socket_t unused, short what, void *context)
{
	struct batcher *batcher = context;
	const uint64_t began_ms = clock_ms();

	(void)unused, (void)what;
	batcher->serve_all(batcher->context);
	batcher->not_before_ms = clock_ms() + (clock_ms() - began_ms);
}

bool batcher_init(struct batcher *batcher, struct event_base *events,
		  void (*serve_all)(void *context), void *context)
{
	*batcher = (struct batcher){evtimer_new(events, on_timer, batcher), 0, serve_all, context};
	return batcher->timer != NULL;
}

void batcher_clear(struct batcher *batcher)
{
	if (batcher->timer)
		event_free(batcher->timer);
}

void batcher_ask(struct batcher *batcher)
{
	const uint64_t now_ms = clock_ms();
	const long wait_ms =
		batcher->not_before_ms > now_ms ? (long)(batcher->not_before_ms - now_ms) : 0;
	const struct timeval wait = {wait_ms / 1000, wait_ms % 1000 * 1000};

	if (!evtimer_pending(batcher->timer, NULL))
		evtimer_add(batcher->timer, &wait);
}
