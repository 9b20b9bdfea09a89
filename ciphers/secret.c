/*
 * Not sodium_malloc(): it gives each key pages of its own, and a thousand SAs would then miss the
 * TLB at every frame. Small blocks are cut from shared slabs, which are kept for reuse.
 */
#include "ciphers/secret.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <sodium.h>

enum {
	LINE_BYTES = 64,
	LARGEST_SMALL_BYTES = 8192,
	FIRST_SLAB_BYTES = 32 << 10,
	LARGEST_SLAB_BYTES = 2 << 20, /* A transparent huge page. */
};

/* Takes the first line of a block. */
struct header {
	size_t block_bytes;
	struct header *next_free;
};

static struct {
	pthread_mutex_t lock;
	size_t slab_bytes;
	uint8_t *uncut;
	size_t uncut_bytes;
	struct header *free_blocks[LARGEST_SMALL_BYTES / LINE_BYTES + 1]; /* By size. */
} slabs = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_bool lock_failed;

/* An odd number of lines, so that neighbours spread over all cache sets. */
size_t secret_footprint(size_t bytes)
{
	return (((bytes + LINE_BYTES - 1) / LINE_BYTES + 1) | 1) * LINE_BYTES;
}

static void *map(size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void secret_lock(void *memory, size_t bytes)
{
	if (sodium_mlock(memory, bytes) != 0)
		lock_failed = true;
}

static void *lock_in_memory(void *memory, size_t bytes)
{
	if (memory)
		secret_lock(memory, bytes);
	return memory;
}

static void *map_slab(size_t bytes)
{
	if (bytes < LARGEST_SLAB_BYTES)
		return lock_in_memory(map(bytes), bytes);

	/* A huge page must be aligned. The rest is never touched, so it costs nothing. */
	uint8_t *memory = map(2 * bytes);

	if (!memory)
		return NULL;
	memory += -(uintptr_t)memory % bytes;
	madvise(memory, bytes, MADV_HUGEPAGE);
	return lock_in_memory(memory, bytes);
}

static struct header *take_small(size_t block_bytes)
{
	struct header **list = &slabs.free_blocks[block_bytes / LINE_BYTES], *block = *list;

	if (block) {
		*list = block->next_free;
		return block;
	}
	if (slabs.uncut_bytes < block_bytes) {
		size_t bytes = slabs.slab_bytes ? 8 * slabs.slab_bytes : FIRST_SLAB_BYTES;

		slabs.slab_bytes = bytes < LARGEST_SLAB_BYTES ? bytes : LARGEST_SLAB_BYTES;
		slabs.uncut = map_slab(slabs.slab_bytes);
		slabs.uncut_bytes = slabs.uncut ? slabs.slab_bytes : 0;
	}
	if (!slabs.uncut)
		return NULL;
	slabs.uncut_bytes -= block_bytes;
	return (struct header *)(slabs.uncut + slabs.uncut_bytes);
}

void *secret_alloc(size_t bytes)
{
	size_t block_bytes = secret_footprint(bytes);
	struct header *block;

	if (block_bytes < bytes)
		return NULL;
	if (block_bytes > LARGEST_SMALL_BYTES) {
		block = lock_in_memory(map(block_bytes), block_bytes);
	} else {
		pthread_mutex_lock(&slabs.lock);
		block = take_small(block_bytes);
		pthread_mutex_unlock(&slabs.lock);
	}
	if (!block)
		return NULL;
	block->block_bytes = block_bytes;
	return (uint8_t *)block + LINE_BYTES;
}

static struct header *header_of(void *secret)
{
	return (struct header *)((uint8_t *)secret - LINE_BYTES);
}

void *secret_realloc(void *secret, size_t bytes)
{
	size_t room = secret ? header_of(secret)->block_bytes - LINE_BYTES : 0;

	if (secret && bytes <= room)
		return secret;

	void *larger = secret_alloc(bytes);

	if (larger && secret) {
		memcpy(larger, secret, room);
		secret_free(secret);
	}
	return larger;
}

void secret_free(void *secret)
{
	if (!secret)
		return;

	struct header *block = header_of(secret);
	size_t block_bytes = block->block_bytes;

	sodium_memzero(block, block_bytes);
	if (block_bytes > LARGEST_SMALL_BYTES) {
		munmap(block, block_bytes);
		return;
	}
	pthread_mutex_lock(&slabs.lock);
	block->next_free = slabs.free_blocks[block_bytes / LINE_BYTES];
	slabs.free_blocks[block_bytes / LINE_BYTES] = block;
	pthread_mutex_unlock(&slabs.lock);
}

bool secret_all_locked(void)
{
	return !lock_failed;
}
