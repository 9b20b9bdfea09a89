/* Vectors of one block, with AES-NI and PCLMULQDQ. The compiler's flags choose SSE or AVX. */
#ifndef MACSEC_CIPHERS_AES_VECTOR_128_H
#define MACSEC_CIPHERS_AES_VECTOR_128_H

#include <immintrin.h>

/** One block in each lane. The operator ^ adds vectors, and & masks them. */
typedef __m128i vector;

enum {
	LANES = 1,
	PARTS_RELOAD_SLOWLY = false, /**< Whether loading a part just stored would stall. */
};

#define vector_aes_round _mm_aesenc_si128
#define vector_aes_last_round _mm_aesenclast_si128
#define vector_aes_inverse_round _mm_aesdec_si128
#define vector_aes_inverse_last_round _mm_aesdeclast_si128
#define vector_shift_bytes_up _mm_bslli_si128
#define vector_multiply _mm_clmulepi64_si128
#define vector_shuffle_bytes _mm_shuffle_epi8
#define vector_shuffle_words _mm_shuffle_epi32
#define vector_low_halves _mm_unpacklo_epi64
#define vector_high_halves _mm_unpackhi_epi64
#define vector_add_words _mm_add_epi32

STEP vector vector_load(const void *from)
{
	return _mm_loadu_si128(from);
}

/** For tables, whose blocks are aligned: SSE can then use them straight from memory. */
STEP vector vector_load_blocks(const __m128i *from)
{
	return *from;
}

STEP void vector_store(void *to, vector value)
{
	_mm_storeu_si128(to, value);
}

/** Fills the first lane, and the second if there is one. Others are zero. */
STEP vector vector_of_blocks(__m128i first, __m128i second)
{
	(void)second;
	return first;
}

/** Loads at least the first @p bytes, and touches no later block. */
STEP vector vector_load_part(const uint8_t *from, size_t bytes)
{
	(void)bytes;
	return vector_load(from);
}

/** The first @p bytes of @p value, then zeros. */
STEP vector vector_pad(vector value, size_t bytes)
{
	return value & vector_load(leading_bytes_mask(bytes));
}

/** Stores at least the first @p bytes, and touches no later block. */
STEP void vector_store_part(uint8_t *to, size_t bytes, vector value)
{
	(void)bytes;
	vector_store(to, value);
}

/** @p block in every lane. */
STEP vector vector_broadcast(__m128i block)
{
	return block;
}

/** @p word in both halves of every lane. */
STEP vector vector_broadcast_64(uint64_t word)
{
	return _mm_set1_epi64x((int64_t)word);
}

/** @p block in the first lane, and zero in any other. */
STEP vector vector_from_block(__m128i block)
{
	return block;
}

/** Each lane's number, in its first word. */
STEP vector vector_lane_numbers(void)
{
	return _mm_setzero_si128();
}

/** Adds @p addend to every lane but the first. */
STEP vector vector_xor_later_lanes(vector value, vector addend)
{
	(void)addend;
	return value;
}

STEP __m128i vector_first_lane(vector value)
{
	return value;
}

STEP __m128i vector_sum_lanes(vector value)
{
	return value;
}

#endif
