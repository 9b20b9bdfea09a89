/* The ChaCha20-Poly1305 burst kernel in four lanes, for CPUs without AVX2. */
#include <tmmintrin.h>

#include "ciphers/words.h"

typedef uint32_t vector __attribute__((vector_size(16)));
typedef int32_t signed_vector __attribute__((vector_size(16)));
typedef uint64_t wide __attribute__((vector_size(16)));

#define LANE_NUMBERS ((vector){0, 1, 2, 3})

/* Spreads the 16 Poly1305 blocks of a pass over its ten double rounds. */
enum {
	BLOCKS_PER_DOUBLE_ROUND = 2
};

STEP vector rotate_left(vector x, int bits)
{
	static const wide by_bytes[] = {
		{0x0605040702010003, 0x0e0d0c0f0a09080b},
		{0x0504070601000302, 0x0d0c0f0e09080b0a},
	};

	if (bits % 8)
		return x << bits | x >> (32 - bits);
	/* The intrinsic would let the pattern take a register from the state. */
	__asm__("pshufb %1, %0" : "+x"(x) : "m"(by_bytes[bits / 8 - 1]));
	return x;
}

/* Moves each group of four lanes left by 1, 2 or 3 places. */
STEP vector rotate_rows(vector x, int places)
{
	return (vector)(places == 1   ? _mm_shuffle_epi32((__m128i)x, 0x39)
			: places == 2 ? _mm_shuffle_epi32((__m128i)x, 0x4e)
				      : _mm_shuffle_epi32((__m128i)x, 0x93));
}

STEP void transpose(vector x[4])
{
	__m128i low01 = _mm_unpacklo_epi32((__m128i)x[0], (__m128i)x[1]);
	__m128i low23 = _mm_unpacklo_epi32((__m128i)x[2], (__m128i)x[3]);
	__m128i high01 = _mm_unpackhi_epi32((__m128i)x[0], (__m128i)x[1]);
	__m128i high23 = _mm_unpackhi_epi32((__m128i)x[2], (__m128i)x[3]);

	x[0] = (vector)_mm_unpacklo_epi64(low01, low23);
	x[1] = (vector)_mm_unpackhi_epi64(low01, low23);
	x[2] = (vector)_mm_unpacklo_epi64(high01, high23);
	x[3] = (vector)_mm_unpackhi_epi64(high01, high23);
}

STEP vector select_lanes(vector mask, vector if_set, vector if_clear)
{
	return (mask & if_set) | (~mask & if_clear);
}

STEP wide multiply_low_halves(wide left, wide right)
{
	return (wide)_mm_mul_epu32((__m128i)left, (__m128i)right);
}

/* Lane i gets the two halves of 16-byte block i. */
STEP void load_block_halves(const uint8_t *data, wide *low, wide *high)
{
	__m128i first = _mm_loadu_si128((const __m128i_u *)data);
	__m128i second = _mm_loadu_si128((const __m128i_u *)data + 1);

	*low = (wide)_mm_unpacklo_epi64(first, second);
	*high = (wide)_mm_unpackhi_epi64(first, second);
}

#include "ciphers/chacha/burst.h"

const struct macsec_kernel chacha_ssse3 = {
	.name = "ssse3",
	.needs = CPU_SSSE3,
	.state_bytes = sizeof(struct chacha_key),
	.expand = chacha_expand,
	.seal = seal_burst,
	.open = open_burst,
};
