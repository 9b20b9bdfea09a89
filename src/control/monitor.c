#include "src/control/monitor.h"

#include <stdlib.h>

#include "src/common/log.h"
#include "src/control/metrics_server.h"
#include "src/dataplane/eal/telemetry.h"
#include "src/status/diagnosis.h"
#include "src/status/status.h"

struct monitor {
	struct event *tick;
	struct event *telemetry;
	struct metrics_server *metrics;
};

static void on_tick(evutil_socket_t unused, short what, void *context)
{
	struct daemon *daemon = context;

	(void)unused;
	(void)what;
	for (size_t i = 0; i < daemon->link_count; i++)
		diagnosis_observe(&daemon->links[i]);
	log_tick();
}

static json_t *fresh_status(void *daemon)
{
	return status_document(daemon);
}

static void on_telemetry(evutil_socket_t unused, short what, void *daemon)
{
	(void)unused;
	(void)what;
	telemetry_answer(status_document(daemon));
}

static bool start(struct monitor *monitor, struct daemon *daemon, struct fault *fault)
{
	const struct config *config = daemon->config;
	int question = telemetry_open();

	monitor->tick = event_new(daemon->events, -1, EV_PERSIST, on_tick, daemon);
	monitor->telemetry =
		event_new(daemon->events, question, EV_PERSIST | EV_READ, on_telemetry, daemon);
	if (question < 0 || !monitor->tick || !monitor->telemetry ||
	    event_add(monitor->tick, &(struct timeval){.tv_sec = 1}) != 0 ||
	    event_add(monitor->telemetry, NULL) != 0)
		return fault_set(fault, "out of memory or file descriptors");
	if (!config->metrics_host)
		return true;
	monitor->metrics = metrics_server_open(daemon->events, config->metrics_host,
					       config->metrics_port, fresh_status, daemon, fault);
	return monitor->metrics != NULL;
}

struct monitor *monitor_open(struct daemon *daemon, struct fault *fault)
{
	struct monitor *monitor = calloc(1, sizeof(*monitor));

	if (monitor ? start(monitor, daemon, fault) : fault_set(fault, "out of memory"))
		return monitor;
	monitor_close(monitor);
	return NULL;
}

void monitor_close(struct monitor *monitor)
{
	if (!monitor)
		return;
	metrics_server_close(monitor->metrics);
	if (monitor->telemetry)
		event_free(monitor->telemetry);
	if (monitor->tick)
		event_free(monitor->tick);
	free(monitor);
}
