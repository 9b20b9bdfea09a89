/* Starting and stopping, each step in an order that loses nothing if the next one fails. */
#include "src/control/daemon.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "src/common/key_traces.h"
#include "src/common/log.h"
#include "src/common/log_queue.h"
#include "src/control/apply.h"
#include "src/control/captures.h"
#include "src/control/guard.h"
#include "src/control/loop.h"
#include "src/control/monitor.h"
#include "src/control/privilege.h"
#include "src/control/signals.h"
#include "src/control/summary.h"
#include "src/dataplane/eal/eal.h"
#include "src/dataplane/port/netdev.h"
#include "src/link/health.h"
#include "src/link/static_keys.h"

struct daemon {
	struct config *first_config; /**< Until the site takes it. */
	struct site site;
	struct summary summary;
	struct loop loop;
	struct server *server;
	struct monitor *monitor;
	struct supervisor *supervisor;
};

/* The default socket belongs to the machine's gateway, which a run on files must not displace. */
static bool open_control_socket(struct daemon *daemon, struct fault *fault)
{
	const struct config *config = daemon->first_config;

	if (config->control_is_default && config_inputs_are_files(config))
		return true;
	daemon->server = server_open(daemon->loop.events, config->control, loop_answer,
				     &daemon->loop, fault);
	if (!daemon->server && config->control_is_default)
		log_warning("macsecctl cannot reach this daemon: %s", fault->text);
	return daemon->server || config->control_is_default;
}

/*
 * What may refuse comes first, before any port is touched. Here and below, a new thread would keep
 * for good whatever our registers hold, so they are wiped before one starts.
 */
static bool prepare(struct daemon *daemon, struct fault *fault)
{
	const struct config *config = daemon->first_config;
	struct link_services *services = &daemon->site.services;

	key_traces_wipe();
	if (!signals_begin(fault) || !summary_check(&daemon->summary, fault))
		return false;
	daemon->loop.events = event_base_new();
	if (!daemon->loop.events || !log_queue_start())
		return fault_set(fault, "cannot start: out of memory, descriptors or processes");
	if (!static_keys_open_journal(services, config, fault) ||
	    !static_keys_admit(services, config, fault) || !open_control_socket(daemon, fault))
		return false;
	key_traces_wipe();
	daemon->monitor = monitor_open(daemon->loop.events, config, &daemon->site, fault);
	return daemon->monitor != NULL;
}

/* Another user may have no right to the summary's folder, so the file is made before that. */
static bool give_up_privileges(struct daemon *daemon, struct fault *fault)
{
	const struct config *config = daemon->site.config;

	if (config->user)
		return summary_open(&daemon->summary, fault) && privilege_drop(config, NULL, fault);
	return privilege_drop(config, daemon->summary.path, fault);
}

static bool start_forwarding(struct daemon *daemon, struct fault *fault)
{
	struct site *site = &daemon->site;

	site->services.dataplane = dataplane_create(daemon->first_config, fault);
	if (!site->services.dataplane || !apply_config(site, daemon->first_config, false, fault)) {
		/* Opening them has brought some up, and the next start may fail as this one did. */
		guard_take_ports_down(daemon->first_config);
		return false;
	}
	daemon->first_config = NULL;
	guard_follow(site->config);
	key_traces_wipe();
	if (!prober_start(&site->prober, site->services.dataplane, fault) ||
	    !give_up_privileges(daemon, fault))
		return false;
	key_traces_wipe();
	if (!dataplane_start(site->services.dataplane, fault) ||
	    !(daemon->supervisor = supervisor_start(site, fault)) ||
	    !(daemon->loop.watchdog = watchdog_start(site, daemon->supervisor, fault)))
		return false;
	log_info("macsecd %s is running", MACSECD_VERSION);
	return true;
}

/* So that a switch turns to another path, rather than feed a gateway that has gone. */
static void take_clear_ports_down(const struct site *site)
{
	netdev_leave_down();
	for (size_t i = 0; i < site->port_count; i++)
		if (site->config->ports[i].forwards_link_loss)
			link_loss_abandon(site->ports[i]);
}

static bool forward(struct daemon *daemon, struct fault *fault)
{
	struct site *site = &daemon->site;
	const bool ran = start_forwarding(daemon, fault) && loop_run(&daemon->loop, fault);

	watchdog_stop(daemon->loop.watchdog);
	supervisor_stop(daemon->supervisor);
	prober_stop(&site->prober);
	if (ran)
		site_say_farewell(site->links, site->link_count);
	take_clear_ports_down(site);
	if (ran)
		dataplane_stop(site->services.dataplane);
	for (size_t i = 0; i < site->port_count; i++)
		port_refresh(site->ports[i]->port);
	if (!ran)
		return false;
	/* An SA may have taken over since the last tick, and the next run starts with it. */
	for (size_t i = 0; i < site->link_count; i++)
		health_finish(site->links[i]);
	return summary_write(&daemon->summary, site, fault);
}

int daemon_run(const char *config_path, struct config *config, const char *summary_path)
{
	struct daemon daemon = {
		.first_config = config,
		.summary.path = summary_path,
		.loop = {.site = &daemon.site, .config_path = config_path},
	};
	struct fault fault;

	/* Keys have pages of their own, but a core dump would also hold registers and stacks. */
	prctl(PR_SET_DUMPABLE, 0);
	/* A large status frees a million small blocks, which glibc merges faster one by one. */
	mallopt(M_MXFAST, 0);
	site_init(&daemon.site);

	const bool has_eal = prepare(&daemon, &fault) && eal_start(config, &fault);
	bool well = has_eal && forward(&daemon, &fault);

	if (!well)
		log_error("%s", fault.text);
	captures_end_all();
	server_close(daemon.server);
	monitor_close(daemon.monitor);
	well &= site_clear(&daemon.site);
	if (has_eal)
		eal_stop();
	if (daemon.loop.events)
		event_base_free(daemon.loop.events);
	config_free(daemon.first_config);
	return well ? EXIT_SUCCESS : EXIT_FAILURE;
}
