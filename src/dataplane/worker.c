#include "src/dataplane/worker.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include <rte_cycles.h>
#include <rte_lcore.h>
#include <rte_pause.h>

#include "ciphers/kernel.h"
#include "src/common/key_traces.h"
#include "src/dataplane/internal.h"

enum {
	ROUNDS_PER_TIMING = 16, /* Under load, reading the clock costs as much as a short frame. */
	SPIN_US = 20,           /* Frames come in trains, and waking costs about this much. */
	SHORT_NAP_US = 30,      /* For ports that cannot wake us, while traffic is recent; */
	RECENT_US = 20000,      /* and after this much silence, */
	LONG_NAP_US = 250,      /* a nap that keeps an idle core's load to a few percent. */
	SLEEP_US = 100000, /* When every port can wake us: only so that the watchdog sees life. */
};

/* With data to send, a port sends its MKPDUs first. This is for when it has none. */
static bool send_mkpdus(struct egress *egress)
{
	if (likely(!egress_has_mkpdus(egress)))
		return false;
	if (trylock_take(&egress->lock)) {
		egress_send(egress, NULL, 0);
		trylock_release(&egress->lock);
	}
	return true;
}

static enum ingress_state poll_ports(struct worker *worker)
{
	struct dataplane *dataplane = worker->dataplane;
	const struct wiring *wiring = dataplane->wiring;
	enum ingress_state busiest = INGRESS_IDLE;

	for (size_t i = 0; i < wiring->port_count; i++) {
		struct port_handle *port = wiring->ports[i].port;
		enum ingress_state state =
			ingress_poll(&port->ingress, worker->index, worker->scratch);

		if (send_mkpdus(&port->egress) && state == INGRESS_IDLE &&
		    !dataplane->orders.stopping)
			state = INGRESS_WAITING;
		busiest = state > busiest ? state : busiest;
	}
	if (dataplane->crypto_devices && offload_collect(dataplane->crypto_devices, worker->index))
		return INGRESS_WORKED;
	return busiest;
}

/* @return Whether every port that may still bring frames has a descriptor to wait on. */
static bool list_wait_fds(struct worker *worker, nfds_t *count)
{
	const struct wiring *wiring = worker->dataplane->wiring;
	bool complete = true;

	worker->wait_fds[0] = (struct pollfd){.fd = worker->dataplane->wake_fd, .events = POLLIN};
	for (size_t i = 0; i < wiring->port_count; i++) {
		const struct ingress *ingress = &wiring->ports[i].port->ingress;
		int fd = ingress->drained ? -1 : ingress->port->wait_fd;

		worker->wait_fds[i + 1] = (struct pollfd){.fd = fd, .events = POLLIN};
		complete &= fd >= 0 || ingress->drained;
	}
	*count = wiring->port_count + 1;
	return complete;
}

/* @p longest_us, or less if a shaper wants its turn before then. */
static long until_next_turn_us(const struct wiring *wiring, long longest_us)
{
	const int64_t ticks_per_us = (int64_t)rte_get_tsc_hz() / 1000000;
	const uint64_t now = rte_rdtsc();

	for (size_t i = 0; i < wiring->port_count; i++) {
		const uint64_t turn = shared_read(&wiring->ports[i].port->ingress.next_turn);

		if (turn != 0)
			longest_us = RTE_MIN(longest_us, (int64_t)(turn - now) / ticks_per_us);
	}
	return RTE_MAX(longest_us, 1);
}

/* With @p deaf, frames that arrive do not end the sleep. @return Whether a port ended it. */
static bool sleep_once(struct worker *worker, uint64_t idle_us, bool deaf)
{
	struct dataplane *dataplane = worker->dataplane;
	long nap_us = idle_us < RECENT_US ? SHORT_NAP_US : LONG_NAP_US;
	nfds_t count;
	bool wakeable = list_wait_fds(worker, &count) && !deaf;
	struct timespec limit = {
		.tv_nsec =
			until_next_turn_us(dataplane->wiring, wakeable ? SLEEP_US : nap_us) * 1000};
	eventfd_t wakes;

	/* A sleeping worker holds no link or policy, so no grace period need wait for it. */
	rte_rcu_qsbr_thread_offline(dataplane->readers, worker->index);

	int ready = ppoll(worker->wait_fds, deaf ? 1 : count, &limit, NULL);

	rte_rcu_qsbr_thread_online(dataplane->readers, worker->index);
	if (!worker->wait_fds[0].revents)
		return ready > 0;
	/* The order to stop stays readable, for every worker to see. */
	if (!dataplane->orders.stopping)
		eventfd_read(dataplane->wake_fd, &wakes);
	return false;
}

/* Adds the time from @p since to the worker's busy time. @return The time now. */
static uint64_t count_as_busy(struct worker *worker, uint64_t since)
{
	const uint64_t now = rte_rdtsc();

	shared_add(&worker->busy_cycles, now - since);
	return now;
}

static void forward_until_stopped(struct worker *worker)
{
	struct dataplane *dataplane = worker->dataplane;
	const uint64_t cycles_per_us = rte_get_tsc_hz() / 1000000;
	uint64_t now = rte_rdtsc(), last_work = now;
	bool woken_for_nothing = false;
	unsigned int wipes_seen = 0, busy_rounds = 0;

	for (;;) {
		if (unlikely(dataplane->wipes != wipes_seen)) {
			wipes_seen = dataplane->wipes;
			scratch_wipe(worker->scratch);
			key_traces_wipe();
		}

		bool stopping = dataplane->orders.stopping;
		enum ingress_state state = poll_ports(worker);

		rte_rcu_qsbr_quiescent(dataplane->readers, worker->index);
		shared_add(&worker->rounds, 1);
		if (state == INGRESS_WORKED) {
			if (busy_rounds++ % ROUNDS_PER_TIMING == 0)
				now = last_work = count_as_busy(worker, now);
			woken_for_nothing = false;
			continue;
		}
		if (busy_rounds > 1) /* Only the first is sure to have been timed. */
			now = last_work = count_as_busy(worker, now);
		else
			now = rte_rdtsc();
		busy_rounds = 0;
		if (stopping && state == INGRESS_IDLE)
			return;
		if (dataplane->idle_sleep && now - last_work > SPIN_US * cycles_per_us) {
			/* The socket of an interface that is down is always ready, yet empty. */
			woken_for_nothing =
				sleep_once(worker, (now - last_work) / cycles_per_us,
					   woken_for_nothing || state == INGRESS_WAITING);
			now = rte_rdtsc();
		} else {
			rte_pause(); /* Leaves the core to its other hardware thread. */
		}
	}
}

static void *run(void *argument)
{
	struct worker *worker = argument;
	struct rte_rcu_qsbr *readers = worker->dataplane->readers;

	key_traces_lock_stack();
	/* This only buys a cache in each mbuf pool: without one the worker is slower, but right. */
	(void)rte_thread_register();
	rte_rcu_qsbr_thread_register(readers, worker->index);
	rte_rcu_qsbr_thread_online(readers, worker->index);
	forward_until_stopped(worker);
	rte_rcu_qsbr_thread_offline(readers, worker->index);
	rte_rcu_qsbr_thread_unregister(readers, worker->index);
	rte_thread_unregister();
	return NULL;
}

static int create_thread(struct worker *worker, void *(*body)(void *))
{
	pthread_attr_t attributes;
	cpu_set_t cpus;

	pthread_attr_init(&attributes);
	if (worker->cpu >= 0) {
		CPU_ZERO(&cpus);
		CPU_SET(worker->cpu, &cpus);
		pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	}

	int error = pthread_create(&worker->thread, &attributes, body, worker);

	pthread_attr_destroy(&attributes);
	return error;
}

static void *do_nothing(void *argument)
{
	return argument;
}

bool worker_prepare(struct worker *worker, struct fault *fault)
{
	worker->scratch = macsec_scratch_create();
	worker->wait_fds = calloc(2 * CONFIG_MAX_LINKS + 1, sizeof(*worker->wait_fds));
	if (!worker->scratch || !worker->wait_fds)
		return fault_set(fault, "out of memory for a worker");

	/* Only trying tells: an isolated CPU is missing from our own affinity, and yet allowed. */
	int error = create_thread(worker, do_nothing);

	if (error == 0)
		pthread_join(worker->thread, NULL);
	return error != EINVAL ||
	       fault_set(fault,
			 "this process may not run on CPU %d: set `workers` to CPUs that "
			 "`lscpu -e` lists as online",
			 worker->cpu);
}

bool worker_start(struct worker *worker, struct fault *fault)
{
	int error = create_thread(worker, run);
	char name[16];

	if (error)
		return fault_set(fault, "cannot start a worker: %s", strerror(error));
	worker->running = true;
	snprintf(name, sizeof(name), "worker-%u", worker->index % 1000);
	pthread_setname_np(worker->thread, name);
	return true;
}

void worker_join(struct worker *worker)
{
	if (worker->running)
		pthread_join(worker->thread, NULL);
	macsec_scratch_destroy(worker->scratch);
	free(worker->wait_fds);
	worker->running = false;
	worker->scratch = NULL;
	worker->wait_fds = NULL;
}
