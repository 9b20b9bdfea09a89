#include "src/link/tls_turns.h"

#include <pthread.h>
#include <sys/param.h>

#include "src/common/clock.h"
#include "src/mka/timing.h"

enum {
	SHARE = 4, /* A step books this many times its length, so TLS gets a quarter. */
	/* Idle time is saved for one tick, since links that wait look only that often. */
	SAVED_NS = MKA_TICK_MS * 1000000,
	FIRST_GUESS_NS = 1000000,
	STEPS_AVERAGED = 8,
};

static struct {
	pthread_mutex_t lock;
	uint64_t free_ns; /* When every turn that has been booked is paid for. */
	uint64_t step_ns; /* What a step has lately taken. */
} line = {PTHREAD_MUTEX_INITIALIZER, 0, FIRST_GUESS_NS};

bool tls_turn_has_come(struct tls_turn *turn)
{
	const uint64_t now_ns = clock_ns();

	if (!turn->begins_ns) {
		pthread_mutex_lock(&line.lock);
		*turn = (struct tls_turn){MAX(line.free_ns, now_ns - SAVED_NS), line.step_ns};
		line.free_ns = turn->begins_ns + SHARE * turn->booked_ns;
		pthread_mutex_unlock(&line.lock);
	}
	return now_ns >= turn->begins_ns;
}

void tls_turn_end(struct tls_turn *turn, uint64_t took_ns)
{
	if (!turn->begins_ns)
		return;
	pthread_mutex_lock(&line.lock);
	line.free_ns += SHARE * took_ns - SHARE * turn->booked_ns;
	if (took_ns)
		line.step_ns = (line.step_ns * (STEPS_AVERAGED - 1) + took_ns) / STEPS_AVERAGED;
	pthread_mutex_unlock(&line.lock);
	*turn = (struct tls_turn){0};
}
