/* How the workers fare, for the watchdog and the status. */
#include "src/dataplane/internal.h"
#include "src/dataplane/worker.h"

/*
 * A port that has nothing to do is healthy, and so is one that drops frames for a full exit: a
 * restart would help neither. It is stalled if frames were waiting and none has moved since.
 */
static bool port_is_stalled(struct port_handle *port)
{
	const struct ingress *ingress = &port->ingress;
	const struct port_progress was = port->seen;
	const struct port_progress is = {ingress->pulled, ingress->finished,
					 port_status(ingress->port).rx_no_buffer};
	bool had_frames = was.pulled > was.finished || is.no_buffer > was.no_buffer;

	port->seen = is;
	return had_frames && is.finished == was.finished && !ingress->port->is_file;
}

enum dataplane_health dataplane_check_progress(struct dataplane *dataplane)
{
	enum dataplane_health health = DATAPLANE_MOVING;

	pthread_mutex_lock(&dataplane->lock);
	const struct wiring *wiring = dataplane->wiring;

	for (size_t i = 0; i < wiring->port_count; i++)
		if (port_is_stalled(wiring->ports[i].port))
			health = DATAPLANE_PORT_STALLED;
	/* Other workers may carry the frames, but no old key is wiped until this one runs again. */
	for (size_t i = 0; i < dataplane->worker_count; i++) {
		struct worker *worker = &dataplane->workers[i];
		uint64_t rounds = shared_read(&worker->rounds);

		if (rounds == worker->rounds_seen)
			health = DATAPLANE_WORKER_STALLED;
		worker->rounds_seen = rounds;
	}
	/* Last, since a stall may pass, and only a restart can find the device again. */
	for (size_t i = 0; i < wiring->port_count; i++)
		if (port_status(wiring->ports[i].port->ingress.port).removed)
			health = DATAPLANE_PORT_REMOVED;
	pthread_mutex_unlock(&dataplane->lock);
	return health;
}

bool dataplane_finished(struct dataplane *dataplane)
{
	bool finished = true;

	pthread_mutex_lock(&dataplane->lock);
	const struct wiring *wiring = dataplane->wiring;

	for (size_t i = 0; finished && i < wiring->port_count; i++) {
		const struct ingress *ingress = &wiring->ports[i].port->ingress;

		finished = ingress->drained && ingress->finished == ingress->pulled;
	}
	pthread_mutex_unlock(&dataplane->lock);
	return finished;
}

void dataplane_expect_leases(struct dataplane *dataplane, bool expected)
{
	dataplane->orders.leases_expected = expected;
}

double dataplane_busy_seconds(const struct dataplane *dataplane)
{
	uint64_t cycles = 0;

	for (size_t i = 0; i < dataplane->worker_count; i++)
		cycles += shared_read(&dataplane->workers[i].busy_cycles);
	return (double)cycles / (double)rte_get_tsc_hz();
}
