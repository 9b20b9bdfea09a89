#include "src/control/loop.h"

#include <sys/eventfd.h>

#include <systemd/sd-daemon.h>

#include "src/common/array.h"
#include "src/common/log.h"
#include "src/control/commands.h"
#include "src/control/signals.h"
#include "src/link/agreement.h"
#include "src/link/supervise.h"

enum {
	WATCHDOG_PERIOD_MS = 500,
	END_OF_FILES_PERIOD_MS = 2
};

struct source {
	event_callback_fn callback;
	int fd;                 /**< -1 for a timer. */
	unsigned int period_ms; /**< A timer with 0 never fires. */
};

static void on_stop(int fd, short what, void *context)
{
	struct daemon *daemon = context;

	(void)fd, (void)what;
	log_info("stopping on %s", signals_stop_name());
	event_base_loopbreak(daemon->events);
}

static void on_reload(int fd, short what, void *daemon)
{
	struct request request = {.command = REQUEST_RELOAD};

	(void)fd, (void)what;
	if (!signals_take_reload(&request.who))
		return;

	json_t *reply = commands_answer(daemon, &request);
	const char *messages = json_string_value(json_object_get(reply, "err"));

	if (messages)
		fputs(messages, stderr);
	json_decref(reply);
}

static void on_mkpdus(int fd, short what, void *context)
{
	struct daemon *daemon = context;
	eventfd_t arrivals;

	(void)what;
	eventfd_read(fd, &arrivals);
	for (struct link *link = daemon->links; link < daemon->links + daemon->link_count; link++) {
		if (link->agreement && agreement_receive(link->agreement))
			supervise_link(link);
	}
}

static void on_period(int fd, short what, void *daemon)
{
	(void)fd, (void)what;
	supervise(daemon);
}

/* The watchdog is fed only while frames can move, so that systemd restarts a stalled gateway. */
static void on_watchdog(int fd, short what, void *context)
{
	struct daemon *daemon = context;
	bool stalled = !dataplane_workers_alive(daemon->dataplane);

	(void)fd, (void)what;
	if (!stalled)
		sd_notify(0, "WATCHDOG=1");
	if (stalled && !daemon->worker_stalled)
		log_warning("a worker has not run for %d ms: is something else using its CPU?",
			    WATCHDOG_PERIOD_MS);
	if (!stalled && daemon->worker_stalled)
		log_info("every worker runs again");
	daemon->worker_stalled = stalled;
}

static void on_files_check(int fd, short what, void *context)
{
	struct daemon *daemon = context;

	(void)fd, (void)what;
	if (dataplane_finished(daemon->dataplane))
		event_base_loopbreak(daemon->events);
}

static struct event *watch(struct daemon *daemon, const struct source *source)
{
	struct timeval period = {.tv_usec = source->period_ms * 1000};
	struct event *event =
		event_new(daemon->events, source->fd, EV_PERSIST | (source->fd >= 0 ? EV_READ : 0),
			  source->callback, daemon);

	if (event && event_add(event, source->period_ms ? &period : NULL) != 0) {
		event_free(event);
		return NULL;
	}
	return event;
}

bool loop_run(struct daemon *daemon, struct fault *fault)
{
	const struct source sources[] = {
		{on_stop, signals_stop_fd(), 0},
		{on_reload, signals_reload_fd(), 0},
		{on_mkpdus, dataplane_mkpdu_fd(daemon->dataplane), 0},
		{on_period, -1, SUPERVISE_PERIOD_MS},
		{on_watchdog, -1, WATCHDOG_PERIOD_MS},
		{on_files_check, -1, daemon->files_only ? END_OF_FILES_PERIOD_MS : 0},
	};
	struct event *events[ARRAY_SIZE(sources)];
	size_t watched = 0;

	while (watched < ARRAY_SIZE(sources) &&
	       (events[watched] = watch(daemon, &sources[watched])))
		watched++;

	bool ran = watched == ARRAY_SIZE(sources);

	if (ran) {
		sd_notify(0, "READY=1");
		ran = event_base_dispatch(daemon->events) == 0;
		sd_notify(0, "STOPPING=1");
	}
	while (watched > 0)
		event_free(events[--watched]);
	return ran || fault_set(fault, "the event loop failed: out of memory or file descriptors");
}
