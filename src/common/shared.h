/*
 * Words that one thread writes while others read them, and objects with several owners.
 *
 * shared_read() and shared_write() order nothing: on arm64 two such words may be seen to change in
 * either order. They suit counters and hints, not a word that says that other memory is ready.
 */
#ifndef MACSECD_COMMON_SHARED_H
#define MACSECD_COMMON_SHARED_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t shared_read(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_RELAXED);
}

static inline void shared_write(uint64_t *word, uint64_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELAXED);
}

/** For a counter with one writer at a time, which therefore needs no locked instruction. */
static inline void shared_add(uint64_t *counter, uint64_t amount)
{
	shared_write(counter, shared_read(counter) + amount);
}

/** For any number of writers. Whoever acquires the new value sees all that came before it. */
static inline void shared_raise(uint64_t *word, uint64_t value)
{
	uint64_t seen = shared_read(word);

	while (seen < value && !__atomic_compare_exchange_n(word, &seen, value, true,
							    __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
		continue;
}

/** Gives up a reference. @return Whether it was the last. */
static inline bool shared_release(atomic_uint *references)
{
	return atomic_fetch_sub(references, 1) == 1;
}

#endif
