/*
 * A driver call may take seconds, so the only lock held across one is that port's driver_lock.
 * Reading a status, asking for a link, and opening or closing another port all go without it.
 */
#include "src/dataplane/port/watch.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/duty.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pool.h"

enum {
	PERIOD_MS = 100
};

struct port_watch {
	struct port *port;
	atomic_bool wanted_down;

	TAILQ_ENTRY(port_watch) place; /* These two are under the queue's lock. */
	uint64_t due_ms;

	pthread_mutex_t driver_lock;
	bool told_down; /* What the driver was last told. */

	pthread_mutex_t found_lock;
	struct port_status found;
};

/* The open ports, in the order in which they are due. The thread runs while there are any. */
static struct {
	pthread_mutex_t lock;
	TAILQ_HEAD(, port_watch) ports;
	pthread_cond_t hurry; /* A port is due at once, or none is left. */
	const struct port_watch *visiting;
	pthread_cond_t visit_over;
	pthread_t thread;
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
	if (port->driver->set_link && port->driver->set_link(port, !down))
		log_info("%s: link-loss forwarding %s", port->name,
			 down ? "takes it down" : "brings it up again");
	else
		log_warning("%s: link-loss forwarding cannot change the state of this port",
			    port->name);
}

static void visit(struct port_watch *watch)
{
	struct port_status found = {0};

	pthread_mutex_lock(&watch->driver_lock);
	tell_link(watch);
	watch->port->driver->refresh(watch->port, &found);
	/* Still under driver_lock, or an older finding could overwrite a newer one. */
	pthread_mutex_lock(&watch->found_lock);
	watch->found = found;
	pthread_mutex_unlock(&watch->found_lock);
	pthread_mutex_unlock(&watch->driver_lock);
}

/* All ports fall due at the same instant, so the thread wakes once in a period. */
static void put_last(struct port_watch *watch)
{
	watch->due_ms = (clock_ms() / PERIOD_MS + 1) * PERIOD_MS;
	TAILQ_INSERT_TAIL(&queue.ports, watch, place);
}

static void sleep_until(uint64_t due_ms)
{
	const struct timespec due = {(time_t)(due_ms / 1000), (long)(due_ms % 1000) * 1000000};

	pthread_cond_clockwait(&queue.hurry, &queue.lock, CLOCK_MONOTONIC, &due);
}

static void *run(void *unused)
{
	uint64_t next_sweep_ms = 0;

	pthread_mutex_lock(&queue.lock);
	for (struct port_watch *watch; (watch = TAILQ_FIRST(&queue.ports));) {
		const uint64_t now_ms = clock_ms();

		if (now_ms < watch->due_ms) {
			sleep_until(watch->due_ms);
			continue;
		}
		TAILQ_REMOVE(&queue.ports, watch, place);
		put_last(watch);
		queue.visiting = watch;
		pthread_mutex_unlock(&queue.lock);

		visit(watch);
		if (now_ms >= next_sweep_ms) {
			port_pools_sweep();
			next_sweep_ms = now_ms + PERIOD_MS;
		}

		pthread_mutex_lock(&queue.lock);
		queue.visiting = NULL;
		pthread_cond_signal(&queue.visit_over);
	}
	pthread_mutex_unlock(&queue.lock);
	return unused;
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
	pthread_mutex_init(&watch->driver_lock, NULL);
	pthread_mutex_init(&watch->found_lock, NULL);
	port->watch = watch;
	visit(watch);

	pthread_mutex_lock(&queue.lock);

	const bool running = !TAILQ_EMPTY(&queue.ports) ||
			     port_duty_start(&queue.thread, "ports", PORT_DUTY_DEVICES, run, NULL);

	if (running)
		put_last(watch);
	pthread_mutex_unlock(&queue.lock);
	if (running)
		return true;
	free_watch(watch);
	return port_limits_refuse_thread(port->name, fault);
}

bool watch_remove(struct port *port)
{
	struct port_watch *watch = port->watch;

	pthread_mutex_lock(&queue.lock);
	TAILQ_REMOVE(&queue.ports, watch, place);
	while (queue.visiting == watch)
		pthread_cond_wait(&queue.visit_over, &queue.lock);

	const bool was_last = TAILQ_EMPTY(&queue.ports);

	pthread_mutex_unlock(&queue.lock);
	if (was_last) {
		pthread_cond_signal(&queue.hurry);
		pthread_join(queue.thread, NULL);
	}
	free_watch(watch);
	return was_last;
}

struct port_status port_status(const struct port *port)
{
	struct port_watch *watch = port->watch;

	pthread_mutex_lock(&watch->found_lock);

	struct port_status status = watch->found;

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
	pthread_mutex_lock(&queue.lock);
	TAILQ_REMOVE(&queue.ports, watch, place);
	watch->due_ms = 0;
	TAILQ_INSERT_HEAD(&queue.ports, watch, place);
	pthread_cond_signal(&queue.hurry);
	pthread_mutex_unlock(&queue.lock);
}
