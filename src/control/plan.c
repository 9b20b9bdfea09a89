#include "src/control/plan.h"

#include <stdlib.h>

#include "src/common/clock.h"
#include "src/journal/journal.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"

enum {
	/* Far longer than frames wait in the data plane; see src/dataplane/timing.h. */
	WORKER_PATIENCE_MS = 2000
};

static bool allocate(struct plan *plan)
{
	const size_t links = plan->config->link_count, running = plan->site->link_count;

	plan->ports = calloc(plan->config->port_count, sizeof(struct link_port *));
	plan->links = calloc(links, sizeof(struct link *));
	plan->changes = calloc(links, sizeof(*plan->changes));
	plan->leaving = calloc(running + 1, sizeof(struct link *));
	plan->paused = calloc(running + 1, sizeof(struct link *));
	return plan->ports && plan->links && plan->changes && plan->leaving && plan->paused;
}

void plan_clear(struct plan *plan)
{
	free((void *)plan->ports);
	free((void *)plan->links);
	free(plan->changes);
	free((void *)plan->leaving);
	free((void *)plan->paused);
}

static bool is_new(const struct link *link)
{
	return !link->setup.keys;
}

static bool prepare_ports(struct plan *plan, struct fault *fault)
{
	struct site *site = plan->site;

	for (size_t i = 0, index = site->ports_opened; i < plan->config->port_count; i++) {
		const struct port_config *config = &plan->config->ports[i];
		struct link_port *port = site_find_port(site, config);

		if (port && !port_adapt(port->port, config, fault))
			return false;
		plan->ports[i] =
			port ?: link_port_open(site->services.dataplane, config, index++, fault);
		if (!plan->ports[i])
			return false;
	}
	return true;
}

/* Before the ports, since some of those take long to open, or show a neighbour that they have. */
static bool prepare_devices(struct plan *plan, struct fault *fault)
{
	for (size_t i = 0; i < plan->config->link_count; i++) {
		const struct link_config *config = &plan->config->links[i];
		struct offload_device **device = &plan->changes[i].next.device;

		if (config->offload_device &&
		    !(*device = offload_open(plan->site->services.dataplane, config, fault)))
			return false;
	}
	return true;
}

static bool prepare_link(struct plan *plan, size_t index, struct fault *fault)
{
	const struct link_config *config = &plan->config->links[index];
	struct link_change *change = &plan->changes[index];

	change->next.config = config;
	change->next.clear_port = plan->ports[config->clear.port];
	change->next.secure_port = plan->ports[config->secure.port];

	struct link *link = site_find_link(plan->site, config->name)
				    ?: link_create(&plan->site->services, &change->next);

	if (!link)
		return fault_set(fault, "link %s: out of memory", config->name);
	change->link = plan->links[index] = link;

	pthread_mutex_lock(&link->lock);
	bool prepared =
		link_prepare(change, config->mka ? &agreed_key_source : &static_key_source, fault);

	plan->waits |= change->must_wait;
	if (change->must_wait && !is_new(link))
		plan->paused[plan->paused_count++] = link;
	pthread_mutex_unlock(&link->lock);
	return prepared;
}

static void list_leaving_links(struct plan *plan)
{
	const struct site *site = plan->site;

	for (size_t i = 0; i < site->link_count; i++) {
		if (config_find_link(plan->config, site->config->links[i].name))
			continue;
		plan->waits = true;
		plan->leaving[plan->leaving_count++] = site->links[i];
		plan->paused[plan->paused_count++] = site->links[i];
	}
}

static bool prepare_wiring(struct plan *plan, struct fault *fault)
{
	const size_t count = plan->config->link_count;
	bool differs = plan->leaving_count > 0;

	for (size_t i = 0; i < count; i++)
		differs |= plan->changes[i].moves;
	if (!differs)
		return true;

	// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): every site has a link
	struct link_ports *ports = calloc(count, sizeof(*ports));

	for (size_t i = 0; ports && i < count; i++)
		ports[i] = link_ports_of(plan->links[i], &plan->changes[i].next);
	plan->wiring = ports ? wiring_create(ports, count) : NULL;
	free(ports);
	return plan->wiring || fault_set(fault, "out of memory");
}

/* A new transmit key cannot send before it has a lease. Nothing else here needs the disk. */
static bool await_leases(const struct site *site, struct fault *fault)
{
	struct journal *journal = site->services.journal;
	struct fault reason;

	return !journal || journal_await_leases(journal, &reason) ||
	       fault_set(fault, "%s%s", reason.text,
			 site->config
				 ? ". A new transmit key needs the journal; to end removed keys "
				   "regardless, run macsecctl reload --now"
				 : "");
}

/* A plan cannot be given up half-way, so it is refused if it would have to wait for long. */
static bool check_workers(struct plan *plan, struct fault *fault)
{
	return !plan->waits || site_await_workers(plan->site, clock_ms() + WORKER_PATIENCE_MS) ||
	       fault_set(fault, "a worker or a port is stalled, so no link can be removed or moved "
				"now; see `macsecctl show`, and reload again");
}

static bool prepare(struct plan *plan, bool now, struct fault *fault)
{
	if (!prepare_devices(plan, fault) || !prepare_ports(plan, fault))
		return false;
	for (size_t i = 0; i < plan->config->link_count; i++)
		if (!prepare_link(plan, i, fault))
			return false;
	list_leaving_links(plan);
	return prepare_wiring(plan, fault) && (now || await_leases(plan->site, fault)) &&
	       check_workers(plan, fault);
}

static void abandon(struct plan *plan)
{
	wiring_free(plan->wiring);
	for (size_t i = 0; i < plan->config->link_count && plan->links[i]; i++) {
		struct link *link = plan->links[i];

		pthread_mutex_lock(&link->lock);
		link_abandon(&plan->changes[i]);
		const bool was_new = is_new(link);

		pthread_mutex_unlock(&link->lock);
		if (was_new)
			site_destroy_link(plan->site, link);
	}
	for (size_t i = 0; i < plan->config->port_count && plan->ports[i]; i++)
		if (plan->ports[i]->index >= plan->site->ports_opened)
			link_port_close(plan->ports[i]);
}

bool plan_prepare(struct plan *plan, bool now, struct fault *fault)
{
	if (!allocate(plan))
		return fault_set(fault, "out of memory");
	if (prepare(plan, now, fault))
		return true;
	abandon(plan);
	return false;
}
