/* Starting and stopping, each step in an order that loses nothing if the next one fails. */
#include "src/control/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "src/common/clock.h"
#include "src/common/key_traces.h"
#include "src/common/log.h"
#include "src/control/commands.h"
#include "src/control/loop.h"
#include "src/control/monitor.h"
#include "src/control/privilege.h"
#include "src/control/reload.h"
#include "src/control/signals.h"
#include "src/dataplane/eal/eal.h"
#include "src/journal/journal.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"
#include "src/link/supervise.h"
#include "src/status/status.h"

/* The default socket belongs to the machine's gateway, which a run on files must not displace. */
static bool open_control_socket(struct daemon *daemon, struct fault *fault)
{
	const struct config *config = daemon->config;

	if (config->control_is_default && daemon->files_only)
		return true;
	daemon->server =
		server_open(daemon->events, config->control, commands_answer, daemon, fault);
	if (!daemon->server && config->control_is_default)
		log_warning("macsecctl cannot reach this daemon: %s", fault->text);
	return daemon->server || config->control_is_default;
}

static bool list_ports(struct daemon *daemon)
{
	const struct config *config = daemon->config;

	daemon->ports = calloc(config->port_count, sizeof(*daemon->ports));
	for (size_t i = 0; daemon->ports && i < config->port_count; i++) {
		daemon->ports[i].secure = config->ports[i].secure;
		daemon->ports[i].name = strdup(config->ports[i].name);
		if (!daemon->ports[i].name)
			return false;
		daemon->port_count++;
	}
	return daemon->ports != NULL;
}

static bool add_link(struct daemon *daemon, const struct link_config *config, struct fault *fault)
{
	struct link *link = &daemon->links[daemon->link_count];

	*link = (struct link){
		.daemon = daemon,
		.index = daemon->link_count++,
		.config = config,
		.clear_port = &daemon->ports[config->clear.port],
		.secure_port = &daemon->ports[config->secure.port],
		.trouble = "it is starting",
	};
	if (!link->clear_port->first_link)
		link->clear_port->first_link = link;
	if (!link->secure_port->first_link)
		link->secure_port->first_link = link;
	log_info("link %s: %s to %s, %s on the %s kernel", config->name, link->clear_port->name,
		 link->secure_port->name, config->secy.suite->name,
		 macsec_kernel_name(config->secy.kernel));
	if (config->mka)
		link->agreement = agreement_create(link, fault);
	return !config->mka || link->agreement;
}

static bool start_links(struct daemon *daemon, struct fault *fault)
{
	const struct config *config = daemon->config;

	daemon->links = calloc(config->link_count, sizeof(*daemon->links));
	daemon->scratch = macsec_scratch_create();
	if (!daemon->links || !daemon->scratch || !list_ports(daemon))
		return fault_set(fault, "out of memory");
	supervise_ports(daemon);
	for (size_t i = 0; i < config->link_count; i++)
		if (!add_link(daemon, &config->links[i], fault))
			return false;
	return reload_apply(daemon, config, false, fault);
}

static bool refuse_summary(const char *path, struct fault *fault)
{
	return fault_set(fault, "cannot write the summary to %s: %s", path, strerror(errno));
}

/* Otherwise a mistyped path would show only at the end, when the counters are lost. */
static bool can_write_summary(const char *path, struct fault *fault)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", path);
	if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ||
	    (errno == ENOENT && faccessat(AT_FDCWD, dirname(folder), W_OK, AT_EACCESS) == 0))
		return true;
	return refuse_summary(path, fault);
}

/* What may refuse comes first, before any port is touched. */
static bool prepare(struct daemon *daemon, const char *summary_path, struct fault *fault)
{
	if (!signals_begin(fault) || (summary_path && !can_write_summary(summary_path, fault)))
		return false;
	daemon->events = event_base_new();
	if (!daemon->events)
		return fault_set(fault, "cannot create the event loop");
	if (!static_keys_admit(daemon, daemon->config, fault) ||
	    !open_control_socket(daemon, fault))
		return false;
	key_traces_wipe(); /* Before DPDK starts its threads. */
	daemon->monitor = monitor_open(daemon, fault);
	return daemon->monitor != NULL;
}

/* Another user may have no right to the summary's folder, so the file is made before that. */
static bool give_up_privileges(struct daemon *daemon, const char *summary_path, struct fault *fault)
{
	if (summary_path && daemon->config->user) {
		daemon->summary = fopen(summary_path, "we");
		if (!daemon->summary)
			return refuse_summary(summary_path, fault);
	}
	return privilege_drop(daemon->config, daemon->summary ? NULL : summary_path, fault);
}

static bool start_forwarding(struct daemon *daemon, const char *summary_path, struct fault *fault)
{
	daemon->dataplane = dataplane_create(daemon->config, fault);
	if (!daemon->dataplane || !start_links(daemon, fault) ||
	    !give_up_privileges(daemon, summary_path, fault))
		return false;
	key_traces_wipe(); /* Before the workers start. */
	if (!dataplane_start(daemon->dataplane, fault))
		return false;
	supervise(daemon);
	log_info("macsecd %s is running", MACSECD_VERSION);
	return true;
}

static bool write_summary(struct daemon *daemon, const char *path, struct fault *fault)
{
	json_t *status = status_document(daemon);
	FILE *file = daemon->summary ?: fopen(path, "we");
	bool written = file &&
		       json_dumpf(status, file, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) == 0 &&
		       fputc('\n', file) != EOF;

	if (file && fclose(file) != 0)
		written = false;
	if (!written)
		refuse_summary(path, fault);
	json_decref(status);
	return written;
}

static bool forward(struct daemon *daemon, const char *summary_path, struct fault *fault)
{
	if (!start_forwarding(daemon, summary_path, fault) || !loop_run(daemon, fault))
		return false;
	dataplane_stop(daemon->dataplane);
	supervise_ports(daemon);
	/* An SA may have taken over since the last period, and the next run starts with it. */
	for (size_t i = 0; i < daemon->link_count; i++)
		supervise_link(&daemon->links[i]);
	return !summary_path || write_summary(daemon, summary_path, fault);
}

/* @return false if a file was not read or written whole. The port has logged why. */
static bool stop_forwarding(struct daemon *daemon)
{
	bool whole = true;

	if (!daemon->dataplane)
		return true;
	dataplane_stop(daemon->dataplane);
	reclaim_poll(&daemon->reclaim, daemon->dataplane);
	for (size_t i = 0; i < daemon->link_count; i++) {
		agreement_destroy(daemon->links[i].agreement);
		tx_state_release(daemon->links[i].sending_with);
		policy_free(daemon->links[i].policy);
	}
	for (size_t i = 0; i < daemon->port_count; i++) {
		whole &= !daemon->ports[i].status.failed;
		free(daemon->ports[i].name);
	}
	free(daemon->links);
	free(daemon->ports);
	macsec_scratch_destroy(daemon->scratch);
	return dataplane_destroy(daemon->dataplane) && whole;
}

int daemon_run(const char *config_path, struct config *config, const char *summary_path)
{
	struct daemon daemon = {
		.config_path = config_path,
		.config = config,
		.files_only = config_inputs_are_files(config),
		.started_ms = clock_ms(),
	};
	struct fault fault;

	/* Keys have pages of their own, but a core dump would also hold registers and stacks. */
	prctl(PR_SET_DUMPABLE, 0);

	bool has_eal = prepare(&daemon, summary_path, &fault) && eal_start(config, &fault);
	bool well = has_eal && forward(&daemon, summary_path, &fault);

	if (!well)
		log_error("%s", fault.text);
	server_close(daemon.server);
	monitor_close(daemon.monitor);
	well &= stop_forwarding(&daemon);
	well &= journal_close(daemon.journal);
	if (has_eal)
		eal_stop();
	if (daemon.events)
		event_base_free(daemon.events);
	config_free(daemon.config);
	return well ? EXIT_SUCCESS : EXIT_FAILURE;
}
