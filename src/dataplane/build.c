/* Makes the workers and the handles of their ports, and takes them down again. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "src/dataplane/internal.h"
#include "src/dataplane/worker.h"

static bool allocate(struct dataplane *dataplane, size_t workers)
{
	pthread_mutex_init(&dataplane->lock, NULL);
	dataplane->mkpdu_arrivals.event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	dataplane->probe_arrivals.event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	dataplane->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	dataplane->wiring = wiring_create(NULL, 0);
	dataplane->workers = allocate_lines(workers * sizeof(struct worker));
	dataplane->readers = allocate_lines(rte_rcu_qsbr_get_memsize(workers));
	if (dataplane->mkpdu_arrivals.event_fd < 0 || dataplane->probe_arrivals.event_fd < 0 ||
	    dataplane->wake_fd < 0 || !dataplane->wiring || !dataplane->workers ||
	    !dataplane->readers)
		return false;
	dataplane->worker_count = workers;
	return rte_rcu_qsbr_init(dataplane->readers, workers) == 0;
}

static void release(struct dataplane *dataplane)
{
	close(dataplane->wake_fd);
	close(dataplane->mkpdu_arrivals.event_fd);
	close(dataplane->probe_arrivals.event_fd);
	wiring_free(dataplane->wiring);
	free(dataplane->readers);
	free(dataplane->workers);
	pthread_mutex_destroy(&dataplane->lock);
	free(dataplane);
}

struct dataplane *dataplane_create(const struct config *config, struct fault *fault)
{
	struct dataplane *dataplane = calloc(1, sizeof(*dataplane));

	if (!dataplane || !allocate(dataplane, config->worker_count ?: 1)) {
		if (dataplane)
			release(dataplane);
		fault_set(fault, "out of memory or file descriptors for the workers");
		return NULL;
	}
	dataplane->idle_sleep = config->idle_sleep;
	dataplane->orders.leases_expected = true;
	for (size_t i = 0; i < dataplane->worker_count; i++) {
		dataplane->workers[i].dataplane = dataplane;
		dataplane->workers[i].index = i;
		dataplane->workers[i].cpu = config->worker_count ? (int)config->workers[i] : -1;
	}
	return dataplane;
}

bool dataplane_start(struct dataplane *dataplane, struct fault *fault)
{
	const struct wiring *wiring = dataplane->wiring;

	for (size_t i = 0; i < dataplane->worker_count; i++)
		if (!worker_prepare(&dataplane->workers[i], fault))
			return false;
	for (size_t i = 0; i < wiring->port_count; i++)
		port_begin(wiring->ports[i].port->ingress.port);
	dataplane->orders.stopping = false;
	dataplane->started = true;
	for (size_t i = 0; i < dataplane->worker_count; i++)
		if (!worker_start(&dataplane->workers[i], fault))
			return false;
	return true;
}

void dataplane_stop(struct dataplane *dataplane)
{
	const struct wiring *wiring = dataplane->wiring;

	dataplane->orders.stopping = true;
	for (size_t i = 0; i < wiring->port_count; i++)
		wiring->ports[i].port->ingress.port->stopping = true;
	eventfd_write(dataplane->wake_fd, 1);
	for (size_t i = 0; i < dataplane->worker_count; i++)
		worker_join(&dataplane->workers[i]);
}

void dataplane_destroy(struct dataplane *dataplane)
{
	/* The ports' handles have gone, so no grace period may look at them. */
	dataplane->wiring->port_count = 0;
	arrivals_take(&dataplane->mkpdu_arrivals, NULL);
	arrivals_take(&dataplane->probe_arrivals, NULL);
	offload_devices_stop(dataplane->crypto_devices);
	for (const uint64_t grace = dataplane_grace_begin(dataplane);
	     !dataplane_reclaim(dataplane) || !dataplane_grace_is_over(dataplane, grace);)
		continue;
	offload_devices_close(dataplane->crypto_devices);
	release(dataplane);
}

struct port_handle *dataplane_port_create(struct dataplane *dataplane, struct port *port,
					  bool secure)
{
	struct port_handle *handle = allocate_lines(sizeof(*handle));

	if (!handle)
		return NULL;
	handle->secure = secure;
	egress_init(&handle->egress, port, dataplane->worker_count > 1);
	if (ingress_init(&handle->ingress, port, secure ? &inbound_direction : &outbound_direction,
			 &dataplane->orders, dataplane->worker_count))
		return handle;
	dataplane_port_destroy(handle);
	return NULL;
}

void dataplane_port_destroy(struct port_handle *handle)
{
	ingress_clear(&handle->ingress);
	egress_clear(&handle->egress);
	free(handle);
}

struct port_status dataplane_port_status(const struct port_handle *handle)
{
	struct port_status status = port_status(handle->ingress.port);

	status.rx_no_link = shared_read(&handle->ingress.no_link);
	status.rx_strays = shared_read(&handle->ingress.received.strays);
	status.tx_errors += shared_read(&handle->egress.refused);
	return status;
}
