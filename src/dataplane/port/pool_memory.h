/*
 * Memory for pools from outside EAL, for when no device reads them. Without hugepages EAL's own is
 * fixed at start, and its table of pages is resident whether they are used or not. So it cannot
 * just be made large enough for all the ports that reloads might add.
 */
#ifndef MACSECD_DATAPLANE_PORT_POOL_MEMORY_H
#define MACSECD_DATAPLANE_PORT_POOL_MEMORY_H

#include <stdbool.h>

#include <rte_mempool.h>

/** Sets @p socket to DPDK's number for a heap with room for one more pool's header and stack. */
bool pool_memory_heap(int *socket);

/** As rte_mempool_populate_default(), with pages that go back to the kernel with the pool. */
int pool_memory_populate(struct rte_mempool *pool);

/** Likewise in one piece of EAL's memory, with addresses that a virtual device can use. */
int pool_memory_populate_in_eal(struct rte_mempool *pool);

/** For a pool to give back memory from rte_malloc(). */
void pool_memory_free_in_eal(struct rte_mempool_memhdr *chunk, void *memory);

/** Gives back the heap's pages, once its pools are freed. */
void pool_memory_end(void);

#endif
