/* How AES-GCM cuts a frame into vectors. */
#ifndef MACSEC_CIPHERS_GCM_VECTOR_H
#define MACSEC_CIPHERS_GCM_VECTOR_H

#include "ciphers/aes/vector.h"
#include "ciphers/gcm/gcm.h"

enum {
	GROUP_VECTORS = 6, /**< As many as run through AES abreast. */
	/** The most that run abreast when they hold all of a frame, or all that is left of it. */
	SHORT_VECTORS = LANES == 4 ? 12 : LANES == 2 ? 8 : 7,
	POWERS = 98, /**< Of the hash key: enough for 1518 bytes, in a state under 4 KB. */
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
