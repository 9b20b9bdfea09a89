/* Vectors of AES blocks on x86-64, as wide as the kernel's VECTOR_BITS. */
#ifndef MACSEC_CIPHERS_AES_VECTOR_H
#define MACSEC_CIPHERS_AES_VECTOR_H

#include <stdbool.h>

#include "ciphers/words.h"

enum {
	BLOCK_BYTES = 16
};

#if VECTOR_BITS == 512
#include "ciphers/aes/vector_512.h"
#elif VECTOR_BITS == 256
#include "ciphers/aes/vector_256.h"
#else
#include "ciphers/aes/vector_128.h"
#endif

enum {
	VECTOR_BYTES = LANES * BLOCK_BYTES
};

STEP size_t blocks_in(size_t bytes)
{
	return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

STEP size_t vectors_in(size_t bytes)
{
	return (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES;
}

STEP __m128i block_load(const void *from)
{
	return _mm_loadu_si128(from);
}

STEP void block_store(void *to, __m128i block)
{
	_mm_storeu_si128(to, block);
}

#endif
