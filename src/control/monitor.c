#include "src/control/monitor.h"

#include <stdlib.h>

#include "src/control/metrics_server.h"
#include "src/dataplane/eal/telemetry.h"
#include "src/status/status.h"

struct monitor {
	struct event *telemetry;
	struct metrics_server *metrics;
};

static json_t *fresh_status(void *site)
{
	return status_document(site, NULL);
}

static void on_telemetry(evutil_socket_t unused, short what, void *site)
{
	(void)unused, (void)what;
	telemetry_answer(fresh_status(site));
}

static bool start(struct monitor *monitor, struct event_base *events, const struct config *config,
		  struct site *site, struct fault *fault)
{
	int question = telemetry_open();

	monitor->telemetry = event_new(events, question, EV_PERSIST | EV_READ, on_telemetry, site);
	if (question < 0 || !monitor->telemetry || event_add(monitor->telemetry, NULL) != 0)
		return fault_set(fault, "out of memory or file descriptors");
	if (!config->metrics.family)
		return true;
	monitor->metrics = metrics_server_open(events, &config->metrics, fresh_status, site, fault);
	return monitor->metrics != NULL;
}

struct monitor *monitor_open(struct event_base *events, const struct config *config,
			     struct site *site, struct fault *fault)
{
	struct monitor *monitor = calloc(1, sizeof(*monitor));

	if (monitor ? start(monitor, events, config, site, fault)
		    : fault_set(fault, "out of memory"))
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
	free(monitor);
}
