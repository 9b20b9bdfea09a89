#include "src/control/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <systemd/sd-daemon.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/common/thread.h"

/* The service file's WatchdogSec, 30 s, only begins to run out once one of these has passed. */
enum {
	/* Longer than a sleeping worker sleeps, a frame waits, or the supervisor ticks. */
	PERIOD_MS = 500,
	/* A reload may wait for the journal twice, and each write may take two steps of 5 s. */
	CONTROL_PATIENCE_MS = 20000,
};

struct watchdog {
	struct site *site;
	const struct supervisor *supervisor;
	_Atomic uint64_t control_seen_ms;
	pthread_t thread;
	int stop_fd;
};

static bool frames_move(struct site *site)
{
	const enum dataplane_health was = site->health;
	const enum dataplane_health is = dataplane_check_progress(site->services.dataplane);

	site->health = is;
	if (is == was)
		return is == DATAPLANE_MOVING;
	if (is == DATAPLANE_WORKER_STALLED)
		log_warning("a worker has not run for %d ms: is something else using its CPU?",
			    PERIOD_MS);
	else if (is == DATAPLANE_PORT_STALLED)
		log_warning("frames wait at a port, and none has moved for %d ms", PERIOD_MS);
	else if (is == DATAPLANE_PORT_REMOVED)
		log_warning("a port's device is gone, so systemd's watchdog is no longer fed");
	else
		log_info(was == DATAPLANE_WORKER_STALLED ? "every worker runs again"
							 : "frames move again");
	return is == DATAPLANE_MOVING;
}

static void *run(void *argument)
{
	struct watchdog *watchdog = argument;
	struct pollfd stop = {watchdog->stop_fd, POLLIN, 0};
	uint64_t supervised = 0, probed = 0;

	while (TEMP_FAILURE_RETRY(poll(&stop, 1, PERIOD_MS)) == 0) {
		const uint64_t supervised_before = supervised;

		supervised = supervisor_progress(watchdog->supervisor);
		if (frames_move(watchdog->site) && supervised != supervised_before &&
		    !prober_is_stuck(&watchdog->site->prober, &probed) &&
		    clock_ms() < watchdog->control_seen_ms + CONTROL_PATIENCE_MS)
			sd_notify(0, "WATCHDOG=1");
	}
	return NULL;
}

struct watchdog *watchdog_start(struct site *site, const struct supervisor *supervisor,
				struct fault *fault)
{
	struct watchdog *watchdog = malloc(sizeof(*watchdog));
	const int stop_fd = eventfd(0, EFD_CLOEXEC);

	if (watchdog && stop_fd >= 0) {
		*watchdog = (struct watchdog){site, supervisor, clock_ms(), .stop_fd = stop_fd};
		if (thread_start(&watchdog->thread, "watchdog", run, watchdog))
			return watchdog;
	}
	if (stop_fd >= 0)
		close(stop_fd);
	free(watchdog);
	fault_set(fault, "cannot start the watchdog: out of memory, descriptors or processes");
	return NULL;
}

void watchdog_stop(struct watchdog *watchdog)
{
	if (!watchdog)
		return;
	eventfd_write(watchdog->stop_fd, 1);
	pthread_join(watchdog->thread, NULL);
	close(watchdog->stop_fd);
	free(watchdog);
}

void watchdog_note_control(struct watchdog *watchdog)
{
	watchdog->control_seen_ms = clock_ms();
}
