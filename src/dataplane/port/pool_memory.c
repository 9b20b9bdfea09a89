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

int pool_memory_populate(struct rte_mempool *pool)
{
	const size_t bytes = bytes_for(pool);
	void *pages = map(bytes);
	int count;

	if (!pages)
		return -ENOMEM;
	count = rte_mempool_populate_iova(pool, pages, RTE_BAD_IOVA, bytes, unmap_chunk, pages);
	if (count > 0)
		return count == (int)pool->size ? count : -ENOBUFS;
	munmap(pages, bytes);
	return count < 0 ? count : -ENOBUFS;
}

void pool_memory_free_in_eal(struct rte_mempool_memhdr *chunk, void *memory)
{
	(void)chunk;
	rte_free(memory);
}

int pool_memory_populate_in_eal(struct rte_mempool *pool)
{
	void *memory = rte_malloc(NULL, bytes_for(pool), 0);
	int count;

	if (!memory)
		return -ENOMEM;
	count = rte_mempool_populate_iova(pool, memory, rte_malloc_virt2iova(memory),
					  bytes_for(pool), pool_memory_free_in_eal, memory);
	if (count > 0)
		return count == (int)pool->size ? count : -ENOBUFS;
	rte_free(memory);
	return count < 0 ? count : -ENOBUFS;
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
