#include "src/control/loop.h"

#include <systemd/sd-daemon.h>

#include "src/common/array.h"
#include "src/common/field.h"
#include "src/common/key_traces.h"
#include "src/common/log.h"
#include "src/common/log_queue.h"
#include "src/control/commands.h"
#include "src/control/signals.h"

enum {
	TICK_MS = 100,
	END_OF_FILES_PERIOD_MS = 2,
};

struct source {
	event_callback_fn callback;
	int fd;                 /**< -1 for a timer. */
	unsigned int period_ms; /**< A timer with 0 never fires. */
};

json_t *loop_answer(void *context, const struct request *request)
{
	struct loop *loop = context;
	json_t *reply = commands_answer(loop->site, loop->config_path, request);

	key_traces_wipe();
	log_queue_flush(); /* So that whoever has the reply finds its lines in the log. */
	watchdog_note_control(loop->watchdog);
	return reply;
}

static void on_stop(int fd, short what, void *context)
{
	struct loop *loop = context;

	(void)fd, (void)what;
	log_info("stopping on %s", signals_stop_name());
	event_base_loopbreak(loop->events);
}

static void on_reload(int fd, short what, void *loop)
{
	struct request request = {.command = REQUEST_RELOAD};

	(void)fd, (void)what;
	if (!signals_take_reload(&request.who))
		return;

	json_t *reply = loop_answer(loop, &request);

	log_queue_add(field_text(reply, "err"), true);
	json_decref(reply);
}

static void on_tick(int fd, short what, void *context)
{
	struct loop *loop = context;

	(void)fd, (void)what;
	watchdog_note_control(loop->watchdog);
	log_tick();
	key_traces_wipe(); /* Even a scrape reads keys, for their fingerprints. */
}

static void on_files_check(int fd, short what, void *context)
{
	struct loop *loop = context;

	(void)fd, (void)what;
	if (dataplane_finished(loop->site->services.dataplane))
		event_base_loopbreak(loop->events);
}

static struct event *watch(struct loop *loop, const struct source *source)
{
	struct timeval period = {.tv_usec = source->period_ms * 1000};
	struct event *event =
		event_new(loop->events, source->fd, EV_PERSIST | (source->fd >= 0 ? EV_READ : 0),
			  source->callback, loop);

	if (event && event_add(event, source->period_ms ? &period : NULL) != 0) {
		event_free(event);
		return NULL;
	}
	return event;
}

bool loop_run(struct loop *loop, struct fault *fault)
{
	const bool files_only = config_inputs_are_files(loop->site->config);
	const struct source sources[] = {
		{on_stop, signals_stop_fd(), 0},
		{on_reload, signals_reload_fd(), 0},
		{on_tick, -1, TICK_MS},
		{on_files_check, -1, files_only ? END_OF_FILES_PERIOD_MS : 0},
	};
	struct event *events[ARRAY_SIZE(sources)];
	size_t watched = 0;

	while (watched < ARRAY_SIZE(sources) && (events[watched] = watch(loop, &sources[watched])))
		watched++;

	bool ran = watched == ARRAY_SIZE(sources);

	if (ran) {
		log_queue_flush();
		sd_notify(0, "READY=1");
		ran = event_base_dispatch(loop->events) == 0;
		sd_notify(0, "STOPPING=1");
	}
	while (watched > 0)
		event_free(events[--watched]);
	return ran || fault_set(fault, "the event loop failed: out of memory or file descriptors");
}
