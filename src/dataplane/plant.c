/* Builds the dataplane that a site file describes, and takes it down again. */
#include "src/dataplane/plant.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "src/dataplane/mkpdu_ring.h"
#include "src/dataplane/offload_device.h"

/* MKPDUs that may wait for control: enough to ride out a flood, shared out when links are many. */
enum {
	MKPDU_BACKLOG = 1023,
	MKPDU_BACKLOG_PER_LINK = 15
};

static void *allocate_lines(size_t count, size_t size)
{
	size_t bytes = RTE_ALIGN_CEIL(count * size, RTE_CACHE_LINE_SIZE);
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, bytes);

	return memory ? memset(memory, 0, bytes) : NULL;
}

static bool allocate(struct dataplane *dataplane, const struct config *config)
{
	struct workshop *workshop = &dataplane->workshop;
	size_t workers = config->worker_count ? config->worker_count : 1;

	dataplane->mkpdu_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	workshop->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	dataplane->ports = calloc(config->port_count, sizeof(*dataplane->ports));
	dataplane->routes = allocate_lines(config->link_count, sizeof(struct route));
	dataplane->workers = allocate_lines(workers, sizeof(struct worker));
	workshop->lanes = allocate_lines(config->port_count, sizeof(struct lane));
	workshop->outlets = allocate_lines(config->port_count, sizeof(struct outlet));
	workshop->readers = allocate_lines(1, rte_rcu_qsbr_get_memsize(workers));
	if (dataplane->mkpdu_fd < 0 || workshop->wake_fd < 0 || !dataplane->ports ||
	    !dataplane->routes || !dataplane->workers || !workshop->lanes || !workshop->outlets ||
	    !workshop->readers)
		return false;
	dataplane->route_count = config->link_count;
	dataplane->worker_count = workers;
	return rte_rcu_qsbr_init(workshop->readers, workers) == 0;
}

static bool port_offloads(const struct config *config, size_t port)
{
	for (const struct link_config *link = config->links;
	     link < config->links + config->link_count; link++)
		if (link->offload_device && (link->clear.port == port || link->secure.port == port))
			return true;
	return false;
}

static bool open_crypto_devices(struct dataplane *dataplane, const struct config *config,
				struct fault *fault)
{
	for (size_t i = 0; i < config->link_count; i++) {
		const struct link_config *link = &config->links[i];
		struct offload_link *offload = &dataplane->routes[i].offload;

		if (!link->offload_device)
			continue;
		offload->min_bytes = link->offload_min_bytes;
		offload->device = offload_device_open(&dataplane->workshop.crypto_devices, link,
						      dataplane->worker_count, fault);
		if (!offload->device)
			return false;
	}
	return true;
}

static bool open_ports(struct dataplane *dataplane, const struct config *config,
		       struct fault *fault)
{
	struct workshop *workshop = &dataplane->workshop;

	for (size_t i = 0; i < config->port_count; i++) {
		struct port *port = port_open(&config->ports[i], fault);

		if (!port)
			return false;
		dataplane->ports[workshop->port_count++] = port;
		workshop->outlets[i].port = port;
		workshop->outlets[i].turn.shared = dataplane->worker_count > 1;
		if (!lane_init(&workshop->lanes[i], port,
			       config->ports[i].secure ? &inbound_direction : &outbound_direction,
			       &workshop->orders, dataplane->worker_count,
			       port_offloads(config, i)))
			return fault_set(fault, "out of memory for the workers");
	}
	return true;
}

static bool lay_path(struct workshop *workshop, struct route *route, struct path *path,
		     const struct attachment_config *entry, const struct attachment_config *exit)
{
	path->route = route;
	path->closes_ms = UINT64_MAX;
	path->entry = *entry;
	path->exit = *exit;
	path->outlet = &workshop->outlets[exit->port];
	return vlan_map_add(&workshop->lanes[entry->port].paths, entry, path);
}

static bool add_mkpdu_rings(struct dataplane *dataplane, struct route *route)
{
	struct outlet *outlet = route->outbound.outlet;
	unsigned int links = dataplane->route_count;
	unsigned int share = MKPDU_BACKLOG / links;

	route->mkpdu_fd = dataplane->mkpdu_fd;
	route->mkpdus = mkpdu_ring_create(RTE_MAX(share, (unsigned int)MKPDU_BACKLOG_PER_LINK));
	if (!outlet->mkpdus)
		outlet->mkpdus = mkpdu_ring_create(MKPDU_BACKLOG_PER_LINK + 2 * links);
	return route->mkpdus && outlet->mkpdus;
}

static bool lay_routes(struct dataplane *dataplane, const struct config *config)
{
	struct workshop *workshop = &dataplane->workshop;

	for (size_t i = 0; i < config->link_count; i++) {
		const struct link_config *link = &config->links[i];
		struct route *route = &dataplane->routes[i];

		route->mtu = link->mtu;
		route->sample = calloc(1, sizeof(*route->sample));
		if (!route->sample ||
		    !lay_path(workshop, route, &route->outbound, &link->clear, &link->secure) ||
		    !lay_path(workshop, route, &route->inbound, &link->secure, &link->clear) ||
		    (link->mka && !add_mkpdu_rings(dataplane, route)))
			return false;
	}
	for (size_t i = 0; i < config->link_count; i++) {
		const struct vlan_map *links = &workshop->lanes[config->links[i].clear.port].paths;

		if (links->count + (links->untagged != NULL) > 1)
			dataplane->routes[i].inbound.clear_links = links;
	}
	return true;
}

static bool build(struct dataplane *dataplane, const struct config *config, struct fault *fault)
{
	if (!allocate(dataplane, config))
		return fault_set(fault, "out of memory or file descriptors for the workers");
	if (!open_crypto_devices(dataplane, config, fault) || !open_ports(dataplane, config, fault))
		return false;
	if (!lay_routes(dataplane, config))
		return fault_set(fault, "out of memory for the links");
	dataplane->workshop.idle_sleep = config->idle_sleep;
	dataplane->workshop.orders.leases_expected = true;
	for (size_t i = 0; i < dataplane->worker_count; i++) {
		dataplane->workers[i].workshop = &dataplane->workshop;
		dataplane->workers[i].index = i;
		dataplane->workers[i].cpu = config->worker_count ? (int)config->workers[i] : -1;
	}
	return true;
}

struct dataplane *dataplane_create(const struct config *config, struct fault *fault)
{
	struct dataplane *dataplane = calloc(1, sizeof(*dataplane));

	if (!dataplane) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	if (!build(dataplane, config, fault)) {
		dataplane_destroy(dataplane);
		return NULL;
	}
	return dataplane;
}

bool dataplane_start(struct dataplane *dataplane, struct fault *fault)
{
	for (size_t i = 0; i < dataplane->worker_count; i++)
		if (!worker_prepare(&dataplane->workers[i], fault))
			return false;
	ports_begin(dataplane->ports, dataplane->workshop.port_count);
	dataplane->workshop.orders.stopping = false;
	for (size_t i = 0; i < dataplane->worker_count; i++)
		if (!worker_start(&dataplane->workers[i], fault))
			return false;
	return true;
}

void dataplane_stop(struct dataplane *dataplane)
{
	dataplane->workshop.orders.stopping = true;
	for (size_t i = 0; i < dataplane->workshop.port_count; i++)
		dataplane->ports[i]->stopping = true;
	eventfd_write(dataplane->workshop.wake_fd, 1);
	for (size_t i = 0; i < dataplane->worker_count; i++)
		worker_join(&dataplane->workers[i]);
}

bool dataplane_destroy(struct dataplane *dataplane)
{
	struct workshop *workshop = &dataplane->workshop;

	dataplane_stop(dataplane);
	for (size_t i = 0; i < dataplane->route_count; i++) {
		free(dataplane->routes[i].mkpdus);
		free(dataplane->routes[i].sample);
	}
	for (size_t i = 0; i < workshop->port_count; i++) {
		lane_clear(&workshop->lanes[i]);
		rte_pktmbuf_free(workshop->outlets[i].urgent);
		free(workshop->outlets[i].mkpdus);
	}
	offload_devices_close(workshop->crypto_devices);

	bool whole = ports_close(dataplane->ports, workshop->port_count);

	close(workshop->wake_fd);
	close(dataplane->mkpdu_fd);
	free(workshop->readers);
	free(workshop->outlets);
	free(workshop->lanes);
	free(dataplane->workers);
	free(dataplane->routes);
	free(dataplane->ports);
	free(dataplane);
	return whole;
}
