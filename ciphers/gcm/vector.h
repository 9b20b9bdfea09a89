/* The vectors that a kernel chose, and what is built on any width. */
#ifndef MACSEC_CIPHERS_GCM_VECTOR_H
#define MACSEC_CIPHERS_GCM_VECTOR_H

#include "ciphers/gcm/gcm.h"
#include "ciphers/words.h"

enum {
	BLOCK_BYTES = 16
};

#if GCM_VECTOR_BITS == 512
#include "ciphers/gcm/vector_512.h"
#elif GCM_VECTOR_BITS == 256
#include "ciphers/gcm/vector_256.h"
#else
#include "ciphers/gcm/vector_128.h"
#endif

enum {
	VECTOR_BYTES = LANES * BLOCK_BYTES,
	GROUP_BLOCKS = GROUP_VECTORS * LANES,
	GROUP_BYTES = GROUP_VECTORS * VECTOR_BYTES,
};

/**
 * Has @p value computed by this point. Left alone, compilers pull AES and GHASH apart again and
 * postpone the sums, spilling every product.
 */
STEP vector vector_pin(vector value)
{
	__asm__ volatile("" : : "v"(value));
	return value;
}

/** Keeps a load out of the multiplication that uses it, which would be slower on AMD CPUs. */
STEP vector vector_in_register(vector value)
{
	__asm__ volatile("" : "+v"(value));
	return value;
}

STEP size_t blocks_in(size_t bytes)
{
	return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

STEP size_t vectors_in(size_t bytes)
{
	return (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES;
}

/**
 * A few vectors of a frame. The ICV that follows every text makes room to treat a partial block
 * as a whole one. `vectors`, `whole` and `has_aad` are compile-time constants.
 */
struct span {
	uint8_t *data;
	size_t bytes;
	unsigned int vectors;
	bool whole;                /**< Known to fill its last vector. */
	const vector *last;        /**< A copy of that vector, or NULL. */
	bool has_aad;              /**< Its first block is associated data, which stays as it is. */
	const vector *first_order; /**< The shuffle that then readies the first vector for GHASH. */
};

STEP struct span group_at(uint8_t *data)
{
	return (struct span){data, GROUP_BYTES, GROUP_VECTORS, .whole = true};
}

STEP struct span span_of(uint8_t *data, size_t bytes, unsigned int vectors)
{
	return (struct span){data, bytes, vectors, .whole = false};
}

/** @p span, having just been written with @p last as its last vector. */
STEP struct span as_written(struct span span, const vector *last)
{
	span.last = PARTS_RELOAD_SLOWLY ? last : NULL;
	return span;
}

STEP size_t span_blocks(struct span span)
{
	return LANES == 1 ? span.vectors : blocks_in(span.bytes);
}

#endif
