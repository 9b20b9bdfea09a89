/* The ChaCha20-Poly1305 burst kernel in eight lanes. */
#include <immintrin.h>

#include "ciphers/words.h"

typedef uint32_t vector __attribute__((vector_size(32)));
typedef int32_t signed_vector __attribute__((vector_size(32)));
typedef uint64_t wide __attribute__((vector_size(32)));

#define LANE_NUMBERS ((vector){0, 1, 2, 3, 4, 5, 6, 7})

/* Spreads the 32 Poly1305 blocks of a pass over its ten double rounds. */
enum {
	BLOCKS_PER_DOUBLE_ROUND = 3
};

STEP vector rotate_left(vector x, int bits)
{
	static const wide by_bytes[] = {
		{0x0605040702010003, 0x0e0d0c0f0a09080b, 0x0605040702010003, 0x0e0d0c0f0a09080b},
		{0x0504070601000302, 0x0d0c0f0e09080b0a, 0x0504070601000302, 0x0d0c0f0e09080b0a},
	};

	if (bits % 8)
		return x << bits | x >> (32 - bits);
	/* The intrinsic would let the pattern take a register from the state. */
	__asm__("vpshufb %2, %1, %0" : "=x"(x) : "x"(x), "m"(by_bytes[bits / 8 - 1]));
	return x;
}

/* Moves each group of four lanes left by 1, 2 or 3 places. */
STEP vector rotate_rows(vector x, int places)
{
	return (vector)(places == 1   ? _mm256_shuffle_epi32((__m256i)x, 0x39)
			: places == 2 ? _mm256_shuffle_epi32((__m256i)x, 0x4e)
				      : _mm256_shuffle_epi32((__m256i)x, 0x93));
}

STEP void transpose(vector x[8])
{
	__m256i pairs[8], quads[8];

	UNROLLED
	for (int i = 0; i < 8; i += 2) {
		pairs[i] = _mm256_unpacklo_epi32((__m256i)x[i], (__m256i)x[i + 1]);
		pairs[i + 1] = _mm256_unpackhi_epi32((__m256i)x[i], (__m256i)x[i + 1]);
	}
	UNROLLED
	for (int i = 0; i < 8; i += 2) {
		int from = i / 4 * 4 + i / 2 % 2;

		quads[i] = _mm256_unpacklo_epi64(pairs[from], pairs[from + 2]);
		quads[i + 1] = _mm256_unpackhi_epi64(pairs[from], pairs[from + 2]);
	}
	UNROLLED
	for (int i = 0; i < 4; i++) {
		x[i] = (vector)_mm256_permute2x128_si256(quads[i], quads[i + 4], 0x20);
		x[i + 4] = (vector)_mm256_permute2x128_si256(quads[i], quads[i + 4], 0x31);
	}
}

STEP vector select_lanes(vector mask, vector if_set, vector if_clear)
{
	return (vector)_mm256_blendv_ps((__m256)if_clear, (__m256)if_set, (__m256)mask);
}

STEP wide multiply_low_halves(wide left, wide right)
{
	return (wide)_mm256_mul_epu32((__m256i)left, (__m256i)right);
}

/* Lane i gets the two halves of 16-byte block i. */
STEP void load_block_halves(const uint8_t *data, wide *low, wide *high)
{
	const __m128i_u *blocks = (const __m128i_u *)data;
	__m256i even = _mm256_loadu2_m128i(blocks + 2, blocks);
	__m256i odd = _mm256_loadu2_m128i(blocks + 3, blocks + 1);

	*low = (wide)_mm256_unpacklo_epi64(even, odd);
	*high = (wide)_mm256_unpackhi_epi64(even, odd);
}

#include "ciphers/chacha/burst.h"

const struct macsec_kernel chacha_avx2 = {
	.name = "avx2",
	.needs = CPU_AVX2 | CPU_BMI2,
	.state_bytes = sizeof(struct chacha_key),
	.expand = chacha_expand,
	.seal = seal_burst,
	.open = open_burst,
};
