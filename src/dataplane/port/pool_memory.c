#include "src/dataplane/port/pool_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_malloc.h>

#define HEAP_NAME "macsecd_pools"

enum {
	HEADER_BYTES = 2 << 20, /* Enough for a pool's stack and its threads' caches. */
	/* DPDK touches all of an area at once, and takes only so many. So they grow. */
	AREA_STEP_BYTES = 2 * HEADER_BYTES,
	MOST_AREAS = 48,
};

static void *areas[MOST_AREAS];
static size_t area_count;

static size_t area_bytes(size_t index)
{
	return (index + 1) * AREA_STEP_BYTES;
}

static void *map(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

static bool add_area(void)
{
	const size_t bytes = area_bytes(area_count);
	void *pages = area_count < MOST_AREAS ? map(bytes) : NULL;

	if (!pages)
		return false;
	if (rte_malloc_heap_memory_add(HEAP_NAME, pages, bytes, NULL, 0, getpagesize()) != 0) {
		munmap(pages, bytes);
		return false;
	}
	areas[area_count++] = pages;
	return true;
}

bool pool_memory_heap(int *socket)
{
	struct rte_malloc_socket_stats heap;

	if (rte_malloc_heap_get_socket(HEAP_NAME) < 0 && rte_malloc_heap_create(HEAP_NAME) != 0)
		return false;
	*socket = rte_malloc_heap_get_socket(HEAP_NAME);
	return rte_malloc_get_socket_stats(*socket, &heap) == 0 &&
	       (heap.greatest_free_size >= HEADER_BYTES || add_area());
}

static void unmap_chunk(struct rte_mempool_memhdr *chunk, void *pages)
{
	munmap(pages, chunk->len);
}

/* One to spare, since DPDK may skip some bytes to align the first. */
static size_t bytes_for(const struct rte_mempool *pool)
{
	return ((size_t)pool->size + 1) * (pool->header_size + pool->elt_size + pool->trailer_size);
}

/* If the pool takes @p memory it will also give it back, even if that was too little. */
static int fill(struct rte_mempool *pool, void *memory, rte_iova_t address,
		rte_mempool_memchunk_free_cb_t *give_back)
{
	const int count = rte_mempool_populate_iova(pool, memory, address, bytes_for(pool),
						    give_back, memory);

	if (count <= 0)
		give_back(&(struct rte_mempool_memhdr){.len = bytes_for(pool)}, memory);
	return count < 0 || count == (int)pool->size ? count : -ENOBUFS;
}

int pool_memory_populate(struct rte_mempool *pool)
{
	void *pages = map(bytes_for(pool));

	return pages ? fill(pool, pages, RTE_BAD_IOVA, unmap_chunk) : -ENOMEM;
}

void pool_memory_free_in_eal(struct rte_mempool_memhdr *chunk, void *memory)
{
	(void)chunk;
	rte_free(memory);
}

int pool_memory_populate_in_eal(struct rte_mempool *pool)
{
	void *memory = rte_malloc(NULL, bytes_for(pool), 0);

	return memory ? fill(pool, memory, rte_malloc_virt2iova(memory), pool_memory_free_in_eal)
		      : -ENOMEM;
}

void pool_memory_end(void)
{
	/* DPDK refuses an area that is still in use, which then stays until the process ends. */
	while (area_count > 0) {
		const size_t last = --area_count;

		if (rte_malloc_heap_memory_remove(HEAP_NAME, areas[last], area_bytes(last)) == 0)
			munmap(areas[last], area_bytes(last));
	}
}
