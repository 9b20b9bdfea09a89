/*
 * A driver call may take seconds, so the only lock held across one is that port's driver_lock.
 * Reading a status, asking for a link, and opening or closing another port all go without it.
 * One thread at a time visits the ports. If it is stuck in one, another carries on.
 */
#include "src/dataplane/port/watch.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/duty.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pool.h"

enum {
	PERIOD_MS = 100,
	STUCK_MS = 5, /* Another port may have to go down, and has only milliseconds for that. */
	THREADS = 4,
};

struct port_watch {
	struct port *port;
	atomic_bool wanted_down;
	atomic_uint wishes; /* How often that has changed. */
	atomic_uint period_ms;

	TAILQ_ENTRY(port_watch) place; /* These three are under the queue's lock. */
	uint64_t due_ms;
	bool in_visit; /* And so out of the queue. */

	pthread_mutex_t driver_lock;
	bool told_down; /* What the driver was last told. */
	bool refused_down;

	pthread_mutex_t found_lock;
	struct port_status found;
	unsigned int wishes_met; /* When that was found. */
};

/* The open ports, in the order in which they are due. The threads run while there are any. */
static struct {
	pthread_mutex_t lock;
	TAILQ_HEAD(, port_watch) ports;
	size_t port_count;
	pthread_cond_t hurry; /* A port is due at once, or none is left. */
	pthread_cond_t visit_over;
	uint64_t overdue_ms; /* When the latest visit will count as stuck; 0 once it has ended. */
	uint64_t next_sweep_ms;
	size_t thread_count;
	pthread_t threads[THREADS];
} queue = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.ports = TAILQ_HEAD_INITIALIZER(queue.ports),
	.hurry = PTHREAD_COND_INITIALIZER,
	.visit_over = PTHREAD_COND_INITIALIZER,
};

static void tell_link(struct port_watch *watch)
{
	struct port *port = watch->port;
	const bool down = watch->wanted_down;

	if (down == watch->told_down)
		return;
	watch->told_down = down;

	const bool done = port->driver->set_link && port->driver->set_link(port, !down);

	/* A port that would not go down has nothing to come back from. */
	if (down || !watch->refused_down) {
		if (done)
			log_info("%s: link-loss forwarding %s", port->name,
				 down ? "takes it down" : "brings it up again");
		else
			log_warning("%s: link-loss forwarding cannot change the state of this port",
				    port->name);
	}
	watch->refused_down = down && !done;
}

static void visit(struct port_watch *watch)
{
	struct port_status found = {0};

	pthread_mutex_lock(&watch->driver_lock);

	const unsigned int wishes = watch->wishes;

	tell_link(watch);
	watch->port->driver->refresh(watch->port, &found);
	/* Still under driver_lock, or an older finding could overwrite a newer one. */
	pthread_mutex_lock(&watch->found_lock);
	watch->found = found;
	watch->wishes_met = wishes;
	pthread_mutex_unlock(&watch->found_lock);
	pthread_mutex_unlock(&watch->driver_lock);
}

/* All ports fall due at the same instant, so a thread wakes once in a period. */
static uint64_t next_period_ms(unsigned int period_ms)
{
	return (clock_ms() / period_ms + 1) * period_ms;
}

static void enqueue(struct port_watch *watch, bool urgent)
{
	const unsigned int period_ms = watch->period_ms;
	/* Most ports have the usual period, and so belong at the end. */
	struct port_watch *later =
		urgent || period_ms < PERIOD_MS ? TAILQ_FIRST(&queue.ports) : NULL;

	watch->due_ms = urgent ? 0 : next_period_ms(period_ms);
	while (later && later->due_ms < watch->due_ms)
		later = TAILQ_NEXT(later, place);
	if (later)
		TAILQ_INSERT_BEFORE(later, watch, place);
	else
		TAILQ_INSERT_TAIL(&queue.ports, watch, place);
}

static void sleep_until(uint64_t due_ms)
{
	const struct timespec due = {(time_t)(due_ms / 1000), (long)(due_ms % 1000) * 1000000};

	pthread_cond_clockwait(&queue.hurry, &queue.lock, CLOCK_MONOTONIC, &due);
}

/* With the queue's lock, which it lets go of meanwhile. */
static void visit_in_turn(struct port_watch *watch, uint64_t now_ms)
{
	const bool sweep = now_ms >= queue.next_sweep_ms;
	const unsigned int wishes = watch->wishes;

	TAILQ_REMOVE(&queue.ports, watch, place);
	watch->in_visit = true;
	queue.overdue_ms = now_ms + STUCK_MS;
	if (sweep)
		queue.next_sweep_ms = now_ms + PERIOD_MS;
	pthread_mutex_unlock(&queue.lock);

	visit(watch);
	if (sweep)
		port_pools_sweep();

	pthread_mutex_lock(&queue.lock);
	queue.overdue_ms = 0;
	watch->in_visit = false;
	enqueue(watch, watch->wishes != wishes);
	pthread_cond_broadcast(&queue.visit_over);
}

static void *run(void *unused)
{
	pthread_mutex_lock(&queue.lock);
	while (queue.port_count > 0) {
		struct port_watch *watch = TAILQ_FIRST(&queue.ports);
		const uint64_t due_ms =
			MAX(watch ? watch->due_ms : next_period_ms(PERIOD_MS), queue.overdue_ms);
		const uint64_t now_ms = clock_ms();

		if (watch && now_ms >= due_ms)
			visit_in_turn(watch, now_ms);
		else
			sleep_until(due_ms);
	}
	pthread_mutex_unlock(&queue.lock);
	return unused;
}

/* One is enough for as long as every driver answers. */
static bool start_threads(void)
{
	while (queue.thread_count < THREADS &&
	       port_duty_start(&queue.threads[queue.thread_count], "ports", PORT_DUTY_DEVICES, run,
			       NULL))
		queue.thread_count++;
	return queue.thread_count > 0;
}

static void free_watch(struct port_watch *watch)
{
	watch->port->watch = NULL;
	pthread_mutex_destroy(&watch->driver_lock);
	pthread_mutex_destroy(&watch->found_lock);
	free(watch);
}

bool watch_add(struct port *port, struct fault *fault)
{
	struct port_watch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		return fault_set(fault, "%s: out of memory", port->name);
	watch->port = port;
	watch->wanted_down = watch->told_down = port->starts_down;
	watch->period_ms = PERIOD_MS;
	pthread_mutex_init(&watch->driver_lock, NULL);
	pthread_mutex_init(&watch->found_lock, NULL);
	port->watch = watch;
	visit(watch);

	pthread_mutex_lock(&queue.lock);

	const bool running = queue.port_count > 0 || start_threads();

	if (running) {
		enqueue(watch, false);
		queue.port_count++;
	}
	pthread_mutex_unlock(&queue.lock);
	if (running)
		return true;
	free_watch(watch);
	return port_limits_refuse_thread(port->name, fault);
}

void watch_follow_probes(struct port *port, uint32_t probe_ms)
{
	port->watch->period_ms = MIN(probe_ms ?: PERIOD_MS, PERIOD_MS);
}

bool watch_remove(struct port *port)
{
	struct port_watch *watch = port->watch;

	pthread_mutex_lock(&queue.lock);
	while (watch->in_visit)
		pthread_cond_wait(&queue.visit_over, &queue.lock);
	TAILQ_REMOVE(&queue.ports, watch, place);

	const bool was_last = --queue.port_count == 0;

	pthread_mutex_unlock(&queue.lock);
	if (was_last) {
		pthread_cond_broadcast(&queue.hurry);
		while (queue.thread_count > 0)
			pthread_join(queue.threads[--queue.thread_count], NULL);
	}
	free_watch(watch);
	return was_last;
}

struct port_status port_status(const struct port *port)
{
	struct port_watch *watch = port->watch;

	pthread_mutex_lock(&watch->found_lock);

	struct port_status status = watch->found;

	status.link_pending = watch->wishes_met != watch->wishes;
	pthread_mutex_unlock(&watch->found_lock);
	status.held_down = watch->wanted_down;
	status.max_frame_bytes = port->max_frame_bytes;
	status.dot1q_bytes = port->dot1q_bytes;
	status.rx_frames += port->counts.rx_frames;
	status.rx_missed += port->counts.rx_missed;
	status.rx_no_buffer += port->counts.rx_no_buffer;
	status.rx_errors += port->counts.rx_errors;
	status.tx_frames += port->counts.tx_frames;
	status.tx_errors += port->counts.tx_errors;
	return status;
}

void port_refresh(struct port *port)
{
	const enum port_duty before = port_duty_take(PORT_DUTY_DEVICES);

	visit(port->watch);
	port_duty_take(before);
}

void port_set_link(struct port *port, bool up)
{
	struct port_watch *watch = port->watch;

	if (atomic_exchange(&watch->wanted_down, !up) == !up)
		return;
	watch->wishes++;
	pthread_mutex_lock(&queue.lock);
	if (!watch->in_visit) {
		TAILQ_REMOVE(&queue.ports, watch, place);
		enqueue(watch, true);
		pthread_cond_signal(&queue.hurry);
	}
	pthread_mutex_unlock(&queue.lock);
}
