/* Builds the dataplane that a site file describes, and takes it down again. */
#include "src/dataplane/internal.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "src/dataplane/cryptodev/device.h"
#include "src/dataplane/mkpdu_ring.h"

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
	struct shared_state *shared = &dataplane->shared;
	size_t workers = config->worker_count ? config->worker_count : 1;

	dataplane->mkpdu_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	shared->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	dataplane->ports = calloc(config->port_count, sizeof(*dataplane->ports));
	dataplane->links = allocate_lines(config->link_count, sizeof(struct link_handle));
	dataplane->workers = allocate_lines(workers, sizeof(struct worker));
	shared->ingresses = allocate_lines(config->port_count, sizeof(struct ingress));
	shared->egresses = allocate_lines(config->port_count, sizeof(struct egress));
	shared->readers = allocate_lines(1, rte_rcu_qsbr_get_memsize(workers));
	if (dataplane->mkpdu_fd < 0 || shared->wake_fd < 0 || !dataplane->ports ||
	    !dataplane->links || !dataplane->workers || !shared->ingresses || !shared->egresses ||
	    !shared->readers)
		return false;
	dataplane->link_count = config->link_count;
	dataplane->worker_count = workers;
	return rte_rcu_qsbr_init(shared->readers, workers) == 0;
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
		struct offload_link *offload = &dataplane->links[i].offload;

		if (!link->offload_device)
			continue;
		offload->min_bytes = link->offload_min_bytes;
		offload->device = offload_device_open(&dataplane->shared.crypto_devices, link,
						      dataplane->worker_count, fault);
		if (!offload->device)
			return false;
	}
	return true;
}

static bool open_ports(struct dataplane *dataplane, const struct config *config,
		       struct fault *fault)
{
	struct shared_state *shared = &dataplane->shared;

	for (size_t i = 0; i < config->port_count; i++) {
		struct port *port = port_open(&config->ports[i], fault);

		if (!port)
			return false;
		dataplane->ports[shared->port_count++] = port;
		shared->egresses[i].port = port;
		shared->egresses[i].lock.shared = dataplane->worker_count > 1;
		if (!ingress_init(
			    &shared->ingresses[i], port,
			    config->ports[i].secure ? &inbound_direction : &outbound_direction,
			    &shared->orders, dataplane->worker_count, port_offloads(config, i)))
			return fault_set(fault, "out of memory for the workers");
	}
	return true;
}

static bool lay_path(struct shared_state *shared, struct link_handle *link, struct path *path,
		     const struct attachment_config *entry, const struct attachment_config *exit)
{
	path->link = link;
	path->closes_ms = UINT64_MAX;
	path->entry = *entry;
	path->exit = *exit;
	path->egress = &shared->egresses[exit->port];
	return vlan_map_add(&shared->ingresses[entry->port].paths, entry, path);
}

static bool add_mkpdu_rings(struct dataplane *dataplane, struct link_handle *link)
{
	struct egress *egress = link->outbound.egress;
	unsigned int links = dataplane->link_count;
	unsigned int share = MKPDU_BACKLOG / links;

	link->mkpdu_fd = dataplane->mkpdu_fd;
	link->mkpdus = mkpdu_ring_create(RTE_MAX(share, (unsigned int)MKPDU_BACKLOG_PER_LINK));
	if (!egress->mkpdus)
		egress->mkpdus = mkpdu_ring_create(MKPDU_BACKLOG_PER_LINK + 2 * links);
	return link->mkpdus && egress->mkpdus;
}

static bool lay_links(struct dataplane *dataplane, const struct config *config)
{
	struct shared_state *shared = &dataplane->shared;

	for (size_t i = 0; i < config->link_count; i++) {
		const struct link_config *link = &config->links[i];
		struct link_handle *handle = &dataplane->links[i];

		handle->mtu = link->mtu;
		handle->sample = calloc(1, sizeof(*handle->sample));
		if (!handle->sample ||
		    !lay_path(shared, handle, &handle->outbound, &link->clear, &link->secure) ||
		    !lay_path(shared, handle, &handle->inbound, &link->secure, &link->clear) ||
		    (link->mka && !add_mkpdu_rings(dataplane, handle)))
			return false;
	}
	for (size_t i = 0; i < config->link_count; i++) {
		const struct vlan_map *links =
			&shared->ingresses[config->links[i].clear.port].paths;

		if (links->count + (links->untagged != NULL) > 1)
			dataplane->links[i].inbound.clear_links = links;
	}
	return true;
}

static bool build(struct dataplane *dataplane, const struct config *config, struct fault *fault)
{
	if (!allocate(dataplane, config))
		return fault_set(fault, "out of memory or file descriptors for the workers");
	if (!open_crypto_devices(dataplane, config, fault) || !open_ports(dataplane, config, fault))
		return false;
	if (!lay_links(dataplane, config))
		return fault_set(fault, "out of memory for the links");
	dataplane->shared.idle_sleep = config->idle_sleep;
	dataplane->shared.orders.leases_expected = true;
	for (size_t i = 0; i < dataplane->worker_count; i++) {
		dataplane->workers[i].shared = &dataplane->shared;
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
	ports_begin(dataplane->ports, dataplane->shared.port_count);
	dataplane->shared.orders.stopping = false;
	for (size_t i = 0; i < dataplane->worker_count; i++)
		if (!worker_start(&dataplane->workers[i], fault))
			return false;
	return true;
}

void dataplane_stop(struct dataplane *dataplane)
{
	dataplane->shared.orders.stopping = true;
	for (size_t i = 0; i < dataplane->shared.port_count; i++)
		dataplane->ports[i]->stopping = true;
	eventfd_write(dataplane->shared.wake_fd, 1);
	for (size_t i = 0; i < dataplane->worker_count; i++)
		worker_join(&dataplane->workers[i]);
}

bool dataplane_destroy(struct dataplane *dataplane)
{
	struct shared_state *shared = &dataplane->shared;

	dataplane_stop(dataplane);
	for (size_t i = 0; i < dataplane->link_count; i++) {
		free(dataplane->links[i].mkpdus);
		free(dataplane->links[i].sample);
	}
	for (size_t i = 0; i < shared->port_count; i++) {
		ingress_clear(&shared->ingresses[i]);
		rte_pktmbuf_free(shared->egresses[i].urgent);
		free(shared->egresses[i].mkpdus);
	}
	offload_devices_close(shared->crypto_devices);

	bool whole = ports_close(dataplane->ports, shared->port_count);

	close(shared->wake_fd);
	close(dataplane->mkpdu_fd);
	free(shared->readers);
	free(shared->egresses);
	free(shared->ingresses);
	free(dataplane->workers);
	free(dataplane->links);
	free(dataplane->ports);
	free(dataplane);
	return whole;
}
