/* Vectors of four blocks, with AVX-512. vector_128.h describes the operations. */
#ifndef MACSEC_CIPHERS_AES_VECTOR_512_H
#define MACSEC_CIPHERS_AES_VECTOR_512_H

#include <immintrin.h>

typedef __m512i vector;

enum {
	LANES = 4,
	PARTS_RELOAD_SLOWLY = true, /**< A masked store must reach the cache first. */
};

#define vector_aes_round _mm512_aesenc_epi128
#define vector_aes_last_round _mm512_aesenclast_epi128
#define vector_multiply _mm512_clmulepi64_epi128
#define vector_shuffle_bytes _mm512_shuffle_epi8
#define vector_shuffle_words(value, order) _mm512_shuffle_epi32(value, (_MM_PERM_ENUM)(order))
#define vector_low_halves _mm512_unpacklo_epi64
#define vector_high_halves _mm512_unpackhi_epi64
#define vector_add_words _mm512_add_epi32

STEP vector vector_load(const void *from)
{
	return _mm512_loadu_si512(from);
}

STEP vector vector_load_blocks(const __m128i *from)
{
	return vector_load(from);
}

STEP void vector_store(void *to, vector value)
{
	_mm512_storeu_si512(to, value);
}

STEP vector vector_of_blocks(__m128i first, __m128i second)
{
	return _mm512_zextsi256_si512(_mm256_set_m128i(second, first));
}

STEP __mmask64 first_bytes(size_t bytes)
{
	return _bzhi_u64(UINT64_MAX, bytes);
}

STEP vector vector_load_part(const uint8_t *from, size_t bytes)
{
	return _mm512_maskz_loadu_epi8(first_bytes(bytes), from);
}

STEP vector vector_pad(vector value, size_t bytes)
{
	return _mm512_maskz_mov_epi8(first_bytes(bytes), value);
}

STEP void vector_store_part(uint8_t *to, size_t bytes, vector value)
{
	_mm512_mask_storeu_epi8(to, first_bytes(bytes), value);
}

STEP vector vector_broadcast(__m128i block)
{
	return _mm512_broadcast_i32x4(block);
}

STEP vector vector_broadcast_64(uint64_t word)
{
	return _mm512_set1_epi64((int64_t)word);
}

STEP vector vector_from_block(__m128i block)
{
	return _mm512_zextsi128_si512(block);
}

STEP vector vector_lane_numbers(void)
{
	return _mm512_setr_epi64(0, 0, 1, 0, 2, 0, 3, 0);
}

STEP vector vector_xor_later_lanes(vector value, vector addend)
{
	return _mm512_mask_xor_epi64(value, 0xfc, value, addend);
}

STEP __m128i vector_first_lane(vector value)
{
	return _mm512_castsi512_si128(value);
}

STEP __m128i vector_sum_lanes(vector value)
{
	__m256i pair = _mm512_castsi512_si256(value) ^ _mm512_extracti64x4_epi64(value, 1);

	return _mm256_castsi256_si128(pair) ^ _mm256_extracti128_si256(pair, 1);
}

#endif
