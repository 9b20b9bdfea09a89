/* The running gateway, as its control thread sees it. Nothing here is touched by a worker. */
#ifndef MACSECD_CONTROL_DAEMON_H
#define MACSECD_CONTROL_DAEMON_H

#include <event2/event.h>

#include "src/dataplane/dataplane.h"
#include "src/link/reclaim.h"

struct daemon_port {
	char *name;
	bool secure;
	bool needed;    /**< Whether link-loss forwarding wants it up, */
	bool held_down; /**< and whether that has taken it down. */
	const struct link *first_link;
	struct port_status status;
};

struct daemon {
	const char *config_path;
	struct config *config; /**< The latest; a reload may have reordered its links and ports. */
	bool files_only;
	bool worker_stalled;
	bool keys_unlocked;
	uint64_t started_ms;
	FILE *summary; /**< NULL unless it had to be opened before a change of user. */

	struct event_base *events;
	struct server *server;
	struct monitor *monitor;
	struct journal *journal; /**< NULL until there is a static key. */
	struct dataplane *dataplane;
	struct reclaim reclaim;
	struct macsec_scratch *scratch;

	/* In the order of the file that the daemon started with, which the dataplane shares. */
	size_t port_count;
	struct daemon_port *ports;
	size_t link_count;
	struct link *links;
};

/**
 * Runs the gateway until a signal stops it or its input files end. Takes @p config, which came from
 * @p config_path. Then writes the status to @p summary_path, unless that is NULL.
 * @return The exit status.
 */
int daemon_run(const char *config_path, struct config *config, const char *summary_path);

#endif
