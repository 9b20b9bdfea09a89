/* Which differences between two configurations a reload cannot apply. */
#include <string.h>

#include "src/config/config.h"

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
	return same_text(a->metrics_host, b->metrics_host) && a->metrics_port == b->metrics_port;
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

static bool same_port(const struct port_config *a, const struct port_config *b)
{
	return a->kind == b->kind && same_text(a->device, b->device) &&
	       same_text(a->pcap_in, b->pcap_in) && same_text(a->pcap_out, b->pcap_out) &&
	       a->memif_server == b->memif_server;
}

static bool same_vlans(const struct attachment_config *a, const struct attachment_config *b)
{
	return a->vlan_count == b->vlan_count &&
	       memcmp(a->vlans, b->vlans, a->vlan_count * sizeof(a->vlans[0])) == 0;
}

static bool same_offload(const struct link_config *a, const struct link_config *b)
{
	return same_text(a->offload_device, b->offload_device) &&
	       a->offload_min_bytes == b->offload_min_bytes;
}

struct comparison {
	const struct config *running;
	const struct config *next;
	FILE *report;
	bool differs;
};

/* @p link is NULL for [daemon]. */
static void expect(struct comparison *comparison, const struct link_config *link, bool same,
		   const char *change)
{
	if (same)
		return;
	comparison->differs = true;
	if (link)
		fprintf(comparison->report, "link \"%s\": ", link->name);
	else
		fputs("[daemon]: ", comparison->report);
	fprintf(comparison->report, "%s needs a restart; restart macsecd, or undo the change\n",
		change);
}

static void compare_daemon(struct comparison *comparison)
{
	const struct config *a = comparison->running, *b = comparison->next;

	expect(comparison, NULL, same_workers(a, b), "changing workers");
	expect(comparison, NULL, same_text(a->state_dir, b->state_dir), "changing state_dir");
	expect(comparison, NULL, same_text(a->control, b->control), "changing control");
	expect(comparison, NULL, same_metrics(a, b), "changing metrics");
	expect(comparison, NULL, a->idle_sleep == b->idle_sleep, "changing idle");
	expect(comparison, NULL, same_eal(a, b), "changing eal");
	expect(comparison, NULL, same_text(a->user, b->user), "changing user");
}

static void compare_link(struct comparison *comparison, const struct link_config *a,
			 const struct link_config *b)
{
	const struct port_config *a_ports = comparison->running->ports;
	const struct port_config *b_ports = comparison->next->ports;

	expect(comparison, a, same_port(&a_ports[a->clear.port], &b_ports[b->clear.port]),
	       "changing the clear port");
	expect(comparison, a, same_port(&a_ports[a->secure.port], &b_ports[b->secure.port]),
	       "changing the secure port");
	expect(comparison, a, same_vlans(&a->clear, &b->clear), "changing the clear vlan");
	expect(comparison, a, same_vlans(&a->secure, &b->secure), "changing the secure vlan");
	expect(comparison, a, a->mtu == b->mtu, "changing mtu");
	expect(comparison, a, same_offload(a, b), "changing offload");
	expect(comparison, a, !a->mka == !b->mka, "changing between static keys and mka");
}

/* A link has usually kept its place, which spares the search. */
static const struct link_config *counterpart(const struct config *config, size_t index,
					     const char *name)
{
	if (index < config->link_count && same_text(config->links[index].name, name))
		return &config->links[index];
	return config_find_link(config, name);
}

bool config_needs_restart(const struct config *running, const struct config *next, FILE *report)
{
	struct comparison comparison = {.running = running, .next = next, .report = report};

	compare_daemon(&comparison);
	for (size_t i = 0; i < running->link_count; i++) {
		const struct link_config *link = &running->links[i];
		const struct link_config *successor = counterpart(next, i, link->name);

		expect(&comparison, link, successor, "removing a link");
		if (successor)
			compare_link(&comparison, link, successor);
	}
	for (size_t i = 0; i < next->link_count; i++)
		expect(&comparison, &next->links[i], counterpart(running, i, next->links[i].name),
		       "adding a link");
	return comparison.differs;
}
