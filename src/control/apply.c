/*
 * Puts a plan in force, which cannot fail. Most links simply get their next SecY. The order of the
 * other steps matters, and each rests on a grace period, after which no worker acts on the past:
 *
 * 1. Links that only change their keys or settings go first, so that any key which one of them
 *    gives up is no longer in force.
 * 2. Links that leave, move to another port or VLAN, or take over such a key, are paused. After a
 *    grace period the workers hold none of their frames, and no replay window has a writer left
 *    that is about to lose it. Now those links can be changed.
 * 3. The workers get the new wiring. For one more grace period some may still follow the old one,
 *    which would send a moved link's frames to the wrong place, so the pause lasts until it ends.
 * 4. Nothing can reach the links and ports that have left any more, and they are destroyed.
 */
#include "src/control/apply.h"

#include <sys/param.h>

#include "src/control/plan.h"
#include "src/link/health.h"

static void commit_links(struct plan *plan, bool those_that_wait, bool now)
{
	for (size_t i = 0; i < plan->config->link_count; i++) {
		struct link_change *change = &plan->changes[i];

		if (change->must_wait != those_that_wait)
			continue;
		pthread_mutex_lock(&change->link->lock);
		link_commit(change, now);
		if (change->moves)
			health_start_afresh(change->link);
		pthread_mutex_unlock(&change->link->lock);
	}
}

static void pause_links(struct plan *plan)
{
	site_say_farewell(plan->leaving, plan->leaving_count);
	for (size_t i = 0; i < plan->paused_count; i++) {
		pthread_mutex_lock(&plan->paused[i]->lock);
		link_pause(plan->paused[i], true);
		pthread_mutex_unlock(&plan->paused[i]->lock);
	}
	site_await_workers(plan->site, UINT64_MAX);
	for (size_t i = 0; i < plan->paused_count; i++)
		site_await_idle(plan->paused[i]);
}

/* Leaves the former lists in the plan. */
static void swap_lists(struct plan *plan)
{
	struct site *site = plan->site;
	struct link **links = site->links;
	struct link_port **ports = site->ports;

	site_lock(site);
	site->config = plan->config;
	site->links = plan->links;
	site->link_count = plan->config->link_count;
	site->ports = plan->ports;
	site->port_count = plan->config->port_count;
	site_unlock(site);
	plan->links = links;
	plan->ports = ports;
	for (size_t i = 0; i < site->port_count; i++)
		site->ports_opened = MAX(site->ports_opened, site->ports[i]->index + 1);
}

/* The check makes a link's status tell of its new keys as soon as the reload returns. */
static void resume_links(const struct site *site)
{
	for (size_t i = 0; i < site->link_count; i++) {
		struct link *link = site->links[i];

		pthread_mutex_lock(&link->lock);
		link_pause(link, false);
		health_check(link);
		pthread_mutex_unlock(&link->lock);
	}
}

static bool is_still_on(struct link *link, const struct link_port *port)
{
	pthread_mutex_lock(&link->lock);
	const bool is_on = !link->paused &&
			   (link->setup.clear_port == port || link->setup.secure_port == port);

	pthread_mutex_unlock(&link->lock);
	return is_on;
}

/* See link_port.h. Afterwards a port that has no counting link has no link at all. */
static void choose_counting_links(const struct site *site, struct link_port **former_ports,
				  size_t former_count)
{
	for (size_t i = 0; i < former_count; i++) {
		struct link_port *port = former_ports[i];

		if (!is_still_on(port->counting_link, port))
			link_port_stop_counting(port,
						&port->counting_link->past_drops[port->secure]);
	}
	for (size_t i = 0; i < site->link_count; i++) {
		struct link_port *clear = site->ports[site->config->links[i].clear.port];
		struct link_port *secure = site->ports[site->config->links[i].secure.port];

		clear->counting_link = clear->counting_link ?: site->links[i];
		secure->counting_link = secure->counting_link ?: site->links[i];
	}
}

static void commit(struct plan *plan, bool now)
{
	struct site *site = plan->site;
	const size_t former_port_count = site->port_count;

	commit_links(plan, false, now);
	if (plan->waits) {
		pause_links(plan);
		commit_links(plan, true, now);
	}

	if (plan->wiring)
		dataplane_rewire(site->services.dataplane, plan->wiring);
	swap_lists(plan);
	if (plan->wiring && plan->paused_count > 0)
		site_await_workers(site, UINT64_MAX);
	resume_links(site);
	site_set_reloading(site, false);

	choose_counting_links(site, plan->ports, former_port_count);
	for (size_t i = 0; i < plan->leaving_count; i++)
		site_destroy_link(site, plan->leaving[i]);
	for (size_t i = 0; i < former_port_count; i++)
		if (!plan->ports[i]->counting_link)
			link_port_close(plan->ports[i]);
}

bool apply_config(struct site *site, struct config *config, bool now, struct fault *fault)
{
	struct plan plan = {.site = site, .config = config};

	site_set_reloading(site, true);

	const bool prepared = plan_prepare(&plan, now, fault);

	if (prepared)
		commit(&plan, now);
	else
		site_set_reloading(site, false);
	plan_clear(&plan);
	return prepared;
}
