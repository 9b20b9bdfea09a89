/* Vectors of two blocks, with VAES and VPCLMULQDQ. vector_128.h describes the operations. */
#ifndef MACSEC_CIPHERS_AES_VECTOR_256_H
#define MACSEC_CIPHERS_AES_VECTOR_256_H

#include <immintrin.h>

typedef __m256i vector;

enum {
	LANES = 2,
	PARTS_RELOAD_SLOWLY = false,
};

#define vector_aes_round _mm256_aesenc_epi128
#define vector_aes_last_round _mm256_aesenclast_epi128
#define vector_aes_inverse_round _mm256_aesdec_epi128
#define vector_aes_inverse_last_round _mm256_aesdeclast_epi128
#define vector_shift_bytes_up _mm256_bslli_epi128
#define vector_multiply _mm256_clmulepi64_epi128
#define vector_shuffle_bytes _mm256_shuffle_epi8
#define vector_shuffle_words _mm256_shuffle_epi32
#define vector_low_halves _mm256_unpacklo_epi64
#define vector_high_halves _mm256_unpackhi_epi64
#define vector_add_words _mm256_add_epi32

STEP vector vector_load(const void *from)
{
	return _mm256_loadu_si256(from);
}

STEP vector vector_load_blocks(const __m128i *from)
{
	return vector_load(from);
}

STEP void vector_store(void *to, vector value)
{
	_mm256_storeu_si256(to, value);
}

STEP vector vector_of_blocks(__m128i first, __m128i second)
{
	return _mm256_set_m128i(second, first);
}

/* A second lane that is not needed falls on the first block, which saves a branch. */
STEP size_t second_lane_offset(size_t bytes)
{
	return (bytes - 1) & BLOCK_BYTES;
}

STEP vector vector_load_part(const uint8_t *from, size_t bytes)
{
	return _mm256_loadu2_m128i((const void *)(from + second_lane_offset(bytes)),
				   (const void *)from);
}

STEP vector vector_pad(vector value, size_t bytes)
{
	return value & vector_load(leading_bytes_mask(bytes));
}

STEP void vector_store_part(uint8_t *to, size_t bytes, vector value)
{
	_mm_storeu_si128((void *)(to + second_lane_offset(bytes)),
			 _mm256_extracti128_si256(value, 1));
	_mm_storeu_si128((void *)to, _mm256_castsi256_si128(value));
}

STEP vector vector_broadcast(__m128i block)
{
	return _mm256_broadcastsi128_si256(block);
}

STEP vector vector_broadcast_64(uint64_t word)
{
	return _mm256_set1_epi64x((int64_t)word);
}

STEP vector vector_from_block(__m128i block)
{
	return _mm256_zextsi128_si256(block);
}

STEP vector vector_lane_numbers(void)
{
	return _mm256_setr_epi32(0, 0, 0, 0, 1, 0, 0, 0);
}

STEP vector vector_xor_later_lanes(vector value, vector addend)
{
	return _mm256_blend_epi32(value, value ^ addend, 0xf0);
}

STEP __m128i vector_first_lane(vector value)
{
	return _mm256_castsi256_si128(value);
}

STEP __m128i vector_sum_lanes(vector value)
{
	return vector_first_lane(value) ^ _mm256_extracti128_si256(value, 1);
}

#endif
