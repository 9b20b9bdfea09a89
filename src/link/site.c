#include "src/link/site.h"

#include <stdlib.h>
#include <unistd.h>

#include <sodium.h>

#include "src/common/clock.h"
#include "src/config/changes.h"
#include "src/journal/journal.h"

enum {
	/* Waiting sleeps rather than spins, since the worker that is awaited may share this CPU. */
	NAP_US = 50,
	FAREWELL_MS = 100, /* For all links together. A peer that misses it has its timer. */
};

void site_init(struct site *site)
{
	*site = (struct site){
		.services.prober = &site->prober,
		.prober.lock = PTHREAD_MUTEX_INITIALIZER,
		.started_ms = clock_ms(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.next_in_line = PTHREAD_MUTEX_INITIALIZER,
	};
	randombytes_buf(&site->services.gateway, sizeof(site->services.gateway));
}

bool site_clear(struct site *site)
{
	struct dataplane *dataplane = site->services.dataplane;
	bool whole = true;

	if (dataplane)
		dataplane_stop(dataplane);
	for (size_t i = 0; i < site->link_count; i++)
		link_destroy(site->links[i]);
	for (size_t i = 0; i < site->port_count; i++) {
		whole &= !link_port_status(site->ports[i]).failed;
		whole &= link_port_close(site->ports[i]);
	}
	if (dataplane)
		dataplane_destroy(dataplane);
	whole &= journal_close(site->services.journal);
	free((void *)site->links);
	free((void *)site->ports);
	config_free(site->config);
	return whole;
}

/* A mutex is not fair: under a flood of MKPDUs the supervisor could keep taking it back. */
void site_lock(struct site *site)
{
	pthread_mutex_lock(&site->next_in_line);
	pthread_mutex_lock(&site->lock);
	pthread_mutex_unlock(&site->next_in_line);
}

void site_unlock(struct site *site)
{
	pthread_mutex_unlock(&site->lock);
}

void site_set_reloading(struct site *site, bool reloading)
{
	site_lock(site);
	site->services.reloading = reloading;
	site_unlock(site);
}

struct link *site_find_link(const struct site *site, const char *name)
{
	const struct link_config *found =
		site->config ? config_find_link(site->config, name) : NULL;

	return found ? site->links[found - site->config->links] : NULL;
}

struct link_port *site_find_port(const struct site *site, const struct port_config *config)
{
	const struct port_config *found =
		site->config ? config_find_port(site->config, config) : NULL;

	return found ? site->ports[found - site->config->ports] : NULL;
}

/* The supervisor may be looking at the list of links that have MKPDUs. */
void site_destroy_link(struct site *site, struct link *link)
{
	site_lock(site);
	link_destroy(link);
	site_unlock(site);
}

static void await_sending(struct link *const *links, size_t count,
			  bool (*is_waiting)(const struct link_handle *link))
{
	const uint64_t deadline_ms = clock_ms() + FAREWELL_MS;

	for (size_t i = 0; i < count; i++)
		while (is_waiting(links[i]->handle) && clock_ms() < deadline_ms)
			usleep(NAP_US);
}

/* Probes go first, since a peer reads none once key agreement has said that we are leaving. */
void site_say_farewell(struct link *const *links, size_t count)
{
	for (size_t i = 0; i < count; i++)
		prober_leave(&links[i]->probes);
	await_sending(links, count, dataplane_has_probes_to_send);

	for (size_t i = 0; i < count; i++) {
		struct key_source *keys = links[i]->setup.keys;

		pthread_mutex_lock(&links[i]->lock);
		if (keys->type->leave)
			keys->type->leave(keys);
		pthread_mutex_unlock(&links[i]->lock);
	}
	await_sending(links, count, dataplane_has_mkpdus_to_send);
}

static bool await(struct dataplane *dataplane, bool wiping, uint64_t deadline_ms)
{
	const uint64_t grace = dataplane_grace_begin(dataplane);

	for (;;) {
		/* Read first, so that what its end set free is part of this attempt. */
		bool was_over = dataplane_grace_is_over(dataplane, grace);
		bool all_freed = dataplane_reclaim(dataplane);

		if (wiping ? was_over && all_freed : dataplane_grace_is_over(dataplane, grace))
			return true;
		if (clock_ms() > deadline_ms)
			return false;
		usleep(NAP_US);
	}
}

bool site_await_workers(struct site *site, uint64_t deadline_ms)
{
	return await(site->services.dataplane, false, deadline_ms);
}

bool site_await_wiping(struct site *site, uint64_t deadline_ms)
{
	return await(site->services.dataplane, true, deadline_ms);
}

void site_await_idle(const struct link *link)
{
	while (!dataplane_link_is_idle(link->handle))
		usleep(NAP_US);
}
