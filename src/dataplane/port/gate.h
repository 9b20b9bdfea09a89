/* Lets control replace what a worker uses, without the worker ever waiting. */
#ifndef MACSECD_DATAPLANE_PORT_GATE_H
#define MACSECD_DATAPLANE_PORT_GATE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

/** For one worker at a time. A zeroed gate is closed. */
struct gate {
	atomic_bool open;
	atomic_bool occupied;
};

static inline void gate_leave(struct gate *gate)
{
	atomic_store_explicit(&gate->occupied, false, memory_order_release);
}

/** @return false if it is closed. Otherwise, call gate_leave() soon. */
static inline bool gate_enter(struct gate *gate)
{
	/* Each side writes its flag and then reads the other's, so at least one sees both. */
	gate->occupied = true;
	if (gate->open)
		return true;
	gate_leave(gate);
	return false;
}

static inline void gate_open(struct gate *gate)
{
	gate->open = true;
}

/** As gate_close(), but leaves the gate as it was if a worker has stalled inside. */
static inline bool gate_try_close(struct gate *gate)
{
	bool was_open = atomic_exchange(&gate->open, false);

	for (unsigned int naps = 0; naps < 100; naps++) {
		if (!gate->occupied)
			return true;
		usleep(50);
	}
	gate->open = was_open;
	return false;
}

/** Returns once no worker is inside. */
static inline void gate_close(struct gate *gate)
{
	gate->open = false;
	while (gate->occupied)
		usleep(50);
}

#endif
