/* AEGIS's vector operations with VAES: both pieces in one 256-bit register. See pieces.h. */
#ifndef MACSEC_CIPHERS_AEGIS_VAES_H
#define MACSEC_CIPHERS_AEGIS_VAES_H

#include <immintrin.h>

#include "ciphers/kernel.h"
#include "ciphers/unrolled.h"

_Static_assert(PIECES == 2, "a register holds two pieces");

typedef __m256i vector;

STEP vector vector_xor(vector left, vector right)
{
	return _mm256_xor_si256(left, right);
}

STEP vector vector_and(vector left, vector right)
{
	return _mm256_and_si256(left, right);
}

STEP vector vector_gather(const uint8_t *const at[PIECES])
{
	return _mm256_loadu2_m128i((const __m128i *)at[1], (const __m128i *)at[0]);
}

STEP vector vector_load(const uint8_t *at)
{
	return _mm256_loadu_si256((const __m256i *)at);
}

STEP void vector_store_piece(uint8_t *at, vector value, unsigned int piece)
{
	_mm_storeu_si128((__m128i *)at, piece ? _mm256_extracti128_si256(value, 1)
					      : _mm256_castsi256_si128(value));
}

STEP void vector_store(uint8_t *at, vector value)
{
	_mm256_storeu_si256((__m256i *)at, value);
}

STEP vector vector_aes_round(vector input, vector addend)
{
	return _mm256_aesenc_epi128(input, addend);
}

STEP vector vector_of_words(const uint64_t first[2], const uint64_t second[2])
{
	return _mm256_set_epi64x(second[1], second[0], first[1], first[0]);
}

STEP vector vector_splice(vector first, vector second)
{
	return _mm256_blend_epi32(first, second, 0xf0);
}

STEP vector vector_swap_pieces(vector value)
{
	return _mm256_permute2x128_si256(value, value, 1);
}

#endif
