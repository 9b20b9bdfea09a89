/* A lock that workers try rather than wait for, and that costs a lone worker nothing. */
#ifndef MACSECD_DATAPLANE_TRYLOCK_H
#define MACSECD_DATAPLANE_TRYLOCK_H

#include <stdatomic.h>
#include <stdbool.h>

struct trylock {
	atomic_bool taken;
	bool shared; /**< Whether there is more than one worker. */
};

static inline bool trylock_take(struct trylock *lock)
{
	return !lock->shared || (!lock->taken && !atomic_exchange(&lock->taken, true));
}

static inline void trylock_release(struct trylock *lock)
{
	if (lock->shared)
		atomic_store_explicit(&lock->taken, false, memory_order_release);
}

#endif
