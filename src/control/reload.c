#include "src/control/reload.h"

#include <stdlib.h>

#include "src/common/exit_status.h"
#include "src/common/field.h"
#include "src/config/changes.h"
#include "src/control/apply.h"
#include "src/control/guard.h"
#include "src/control/privilege.h"
#include "src/link/static_keys.h"
#include "src/status/text.h"

static void list_change(void *changes, const char *link, const char *text)
{
	json_array_append_new(changes, json_pack("{so so}", "link", status_text(link), "text",
						 status_text(text)));
}

/* What only the open ports can tell: a device's buffers, and how many DPDK has left. */
static bool ports_need_restart(const struct site *site, const struct config *next, FILE *report)
{
	bool needed = false;

	for (size_t i = 0; i < next->port_count; i++) {
		const struct link_port *port = site_find_port(site, &next->ports[i]);
		struct fault why;

		if (port ? port_can_adapt(port->port, next, i, &why)
			 : port_can_open_later(next, i, &why))
			continue;
		fprintf(report, "%s needs a restart; restart macsecd, or undo the change\n",
			why.text);
		needed = true;
	}
	return needed;
}

static bool apply(struct site *site, struct config *config, bool now, struct fault *fault)
{
	if (!static_keys_open_journal(&site->services, config, fault) ||
	    !static_keys_admit(&site->services, config, fault))
		return false;

	privilege_to_open_ports(true);
	const bool applied = apply_config(site, config, now, fault);

	privilege_to_open_ports(false);
	return applied;
}

static void audit_reload(const struct request *request, const char *path, const json_t *changes)
{
	const size_t count = json_array_size(changes);
	const json_t *change;
	size_t i;

	json_array_foreach(changes, i, change)
		audit(request->who, "link %s: %s", field_text(change, "link"),
		      field_text(change, "text"));
	audit(request->who, "reloaded %s%s, with %zu change%s", path,
	      request->now ? " and ended removed keys at once" : "", count, count == 1 ? "" : "s");
}

int reload_file(struct site *site, const char *path, const struct request *request,
		const struct reload_report *report)
{
	struct config *running = site->config;
	struct fault fault;
	int status = EXIT_SUCCESS;

	privilege_to_read(true);
	struct config *next = config_load(path, report->messages);

	privilege_to_read(false);
	if (!next)
		return EXIT_USAGE;
	config_keep_default_scis(running, next);
	config_changes(running, next, list_change, report->changes);

	if (config_needs_restart(running, next, report->needs_restart) ||
	    ports_need_restart(site, next, report->needs_restart)) {
		status = EXIT_USAGE;
	} else if (request->dry_run ? !static_keys_admit(&site->services, next, &fault)
				    : !apply(site, next, request->now, &fault)) {
		fprintf(report->messages, "%s\n", fault.text);
		status = EXIT_FAILURE;
	} else if (!request->dry_run) {
		guard_follow(next);
		audit_reload(request, path, report->changes);
	}
	config_free(site->config == next ? running : next);
	return status;
}
