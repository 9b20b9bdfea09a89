/* Which differences between two configurations a reload cannot apply. */
#include <stdarg.h>
#include <string.h>

#include "src/common/escape.h"
#include "src/config/changes.h"
#include "src/config/index.h"

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_workers(const struct config *a, const struct config *b)
{
	return a->worker_count == b->worker_count &&
	       memcmp(a->workers, b->workers, a->worker_count * sizeof(a->workers[0])) == 0;
}

static bool same_metrics(const struct config *a, const struct config *b)
{
	return memcmp(&a->metrics, &b->metrics, sizeof(a->metrics)) == 0;
}

static bool same_eal(const struct config *a, const struct config *b)
{
	if (a->eal_count != b->eal_count)
		return false;
	for (size_t i = 0; i < a->eal_count; i++)
		if (!same_text(a->eal[i], b->eal[i]))
			return false;
	return true;
}

struct comparison {
	const struct config *running;
	const struct config *next;
	FILE *report;
	bool differs;
};

static const char restart_or_undo[] = "restart macsecd, or undo the change";
static const char restart_or_reload_twice[] =
	"restart macsecd, or undo the change; one reload to remove the port and another to add it "
	"also works";

/* @p link is NULL for [daemon]. */
__attribute__((format(printf, 4, 5))) static void refuse(struct comparison *comparison,
							 const struct link_config *link,
							 const char *fix, const char *change, ...)
{
	va_list arguments;

	comparison->differs = true;
	if (link)
		fprintf(comparison->report, "link \"%s\": ", escaped(link->name).text);
	else
		fputs("[daemon]: ", comparison->report);
	va_start(arguments, change);
	vfprintf(comparison->report, change, arguments);
	va_end(arguments);
	fprintf(comparison->report, " needs a restart; %s\n", fix);
}

static void expect_same(struct comparison *comparison, bool same, const char *key)
{
	if (!same)
		refuse(comparison, NULL, restart_or_undo, "changing %s", key);
}

static void check_daemon(struct comparison *comparison)
{
	const struct config *a = comparison->running, *b = comparison->next;

	expect_same(comparison, same_workers(a, b), "workers");
	expect_same(comparison, same_text(a->state_dir, b->state_dir), "state_dir");
	expect_same(comparison, same_text(a->control, b->control), "control");
	expect_same(comparison, same_metrics(a, b), "metrics");
	expect_same(comparison, a->idle_sleep == b->idle_sleep, "idle");
	expect_same(comparison, same_eal(a, b), "eal");
	expect_same(comparison, same_text(a->user, b->user), "user");
}

static const char *side_of(const struct port_config *port)
{
	return port->secure ? "secure" : "clear";
}

static void check_running_port(struct comparison *comparison, const struct link_config *link,
			       const struct port_config *port)
{
	if (!port_opens_later(port->kind) && !config_find_port(comparison->next, port))
		refuse(comparison, link, restart_or_undo, "closing the %s port %s", side_of(port),
		       port->name);
}

static void check_next_port(struct comparison *comparison, const struct link_config *link,
			    const struct port_config *port)
{
	const struct port_config *open = config_find_port(comparison->running, port);

	if (!open && !port_opens_later(port->kind))
		refuse(comparison, link, restart_or_undo, "opening the %s port %s", side_of(port),
		       port->name);
	else if (open && pci_settings_differ(open, port))
		refuse(comparison, link, restart_or_undo,
		       "changing the driver's arguments or the descriptors of %s", port->name);
	else if (open && !same_port_use(open, port))
		refuse(comparison, link,
		       port_opens_later(open->kind) && port_opens_later(port->kind)
			       ? restart_or_reload_twice
			       : restart_or_undo,
		       "using %s%s as the %s port, while it is open as the %s port %s%s,",
		       port->name, gro_text(port), side_of(port), side_of(open), open->name,
		       gro_text(open));
}

/* A daemon that has only files ends when they do, and that is settled when it starts. */
static void check_inputs(struct comparison *comparison)
{
	const bool was_files = config_inputs_are_files(comparison->running);
	const struct config *live = was_files ? comparison->next : comparison->running;

	if (was_files == config_inputs_are_files(comparison->next))
		return;
	for (size_t i = 0; i < live->link_count; i++) {
		const struct link_config *link = &live->links[i];
		const struct port_config *port = &live->ports[link->clear.port];

		if (port->kind == PORT_PCAP)
			port = &live->ports[link->secure.port];
		if (port->kind == PORT_PCAP)
			continue;
		refuse(comparison, link, restart_or_undo,
		       was_files ? "adding the %s port %s to a daemon that has only pcap files"
				 : "removing the %s port %s, which leaves only pcap files,",
		       side_of(port), port->name);
		return;
	}
}

bool config_needs_restart(const struct config *running, const struct config *next, FILE *report)
{
	struct comparison comparison = {.running = running, .next = next, .report = report};

	check_daemon(&comparison);
	for (size_t i = 0; i < running->link_count; i++) {
		const struct link_config *link = &running->links[i];

		check_running_port(&comparison, link, &running->ports[link->clear.port]);
		check_running_port(&comparison, link, &running->ports[link->secure.port]);
	}
	for (size_t i = 0; i < next->link_count; i++) {
		const struct link_config *link = &next->links[i];

		check_next_port(&comparison, link, &next->ports[link->clear.port]);
		check_next_port(&comparison, link, &next->ports[link->secure.port]);
		if (link->offload_device && !uses_crypto_device(running, link->offload_device))
			refuse(&comparison, link, restart_or_undo,
			       "offload to a new crypto device, %s,", link->offload_device);
	}
	check_inputs(&comparison);
	return comparison.differs;
}
