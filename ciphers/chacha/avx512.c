/* The ChaCha20-Poly1305 burst kernel in sixteen lanes. */
#include <immintrin.h>

#include "ciphers/words.h"

typedef uint32_t vector __attribute__((vector_size(64)));
typedef int32_t signed_vector __attribute__((vector_size(64)));
typedef uint64_t wide __attribute__((vector_size(64)));

#define LANE_NUMBERS ((vector){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

/* Spreads the 64 Poly1305 blocks of a pass over its ten double rounds. */
enum {
	BLOCKS_PER_DOUBLE_ROUND = 6
};

STEP vector rotate_left(vector x, int bits)
{
	return x << bits | x >> (32 - bits);
}

/* Moves each group of four lanes left by 1, 2 or 3 places. */
STEP vector rotate_rows(vector x, int places)
{
	return (vector)(places == 1   ? _mm512_shuffle_epi32((__m512i)x, _MM_PERM_ADCB)
			: places == 2 ? _mm512_shuffle_epi32((__m512i)x, _MM_PERM_BADC)
				      : _mm512_shuffle_epi32((__m512i)x, _MM_PERM_CBAD));
}

STEP void transpose(vector x[16])
{
	__m512i pairs[16], quads[16], octets[16];

	UNROLLED
	for (int i = 0; i < 16; i += 2) {
		pairs[i] = _mm512_unpacklo_epi32((__m512i)x[i], (__m512i)x[i + 1]);
		pairs[i + 1] = _mm512_unpackhi_epi32((__m512i)x[i], (__m512i)x[i + 1]);
	}
	UNROLLED
	for (int i = 0; i < 16; i += 2) {
		int from = i / 4 * 4 + i / 2 % 2;

		quads[i] = _mm512_unpacklo_epi64(pairs[from], pairs[from + 2]);
		quads[i + 1] = _mm512_unpackhi_epi64(pairs[from], pairs[from + 2]);
	}
	UNROLLED
	for (int i = 0; i < 8; i++) {
		int from = i / 4 * 8 + i % 4;

		octets[from] = _mm512_shuffle_i32x4(quads[from], quads[from + 4], 0x88);
		octets[from + 4] = _mm512_shuffle_i32x4(quads[from], quads[from + 4], 0xdd);
	}
	UNROLLED
	for (int i = 0; i < 8; i++) {
		x[i] = (vector)_mm512_shuffle_i32x4(octets[i], octets[i + 8], 0x88);
		x[i + 8] = (vector)_mm512_shuffle_i32x4(octets[i], octets[i + 8], 0xdd);
	}
}

STEP vector select_lanes(vector mask, vector if_set, vector if_clear)
{
	return (mask & if_set) | (~mask & if_clear);
}

STEP wide multiply_low_halves(wide left, wide right)
{
	return (wide)_mm512_mul_epu32((__m512i)left, (__m512i)right);
}

/* Lane i gets the two halves of 16-byte block i. */
STEP void load_block_halves(const uint8_t *data, wide *low, wide *high)
{
	const wide even = {0, 2, 4, 6, 8, 10, 12, 14};
	__m512i first = _mm512_loadu_si512(data);
	__m512i second = _mm512_loadu_si512(data + sizeof(first));

	*low = (wide)_mm512_permutex2var_epi64(first, (__m512i)even, second);
	*high = (wide)_mm512_permutex2var_epi64(first, (__m512i)(even + 1), second);
}

#include "ciphers/chacha/burst.h"

#ifdef HAVE_IPSEC_MB
/*
 * Our Poly1305 is scalar, and sets the pace on long frames. ipsec-mb's is in vectors, but each of
 * its calls has a high fixed cost. The two figures are about where they break even on an Ice Lake
 * that its neighbours are slowing down, which hurts ours more.
 */
static bool library_is_faster(struct macsec_frame *const frames[], unsigned int count)
{
	const size_t bytes_per_frame = 800, handicap_per_burst = 500;
	size_t bytes = handicap_per_burst;

	for (unsigned int i = 0; i < count; i++)
		bytes += frames[i]->aad_bytes + frames[i]->text_bytes;
	return bytes > count * bytes_per_frame;
}

static uint32_t seal_by_faster(const void *state, struct macsec_frame *const frames[],
			       unsigned int count, struct macsec_scratch *scratch)
{
	kernel_burst *seal = library_is_faster(frames, count) ? chacha_ipsec_mb.seal : seal_burst;

	return seal(state, frames, count, scratch);
}

static uint32_t open_by_faster(const void *state, struct macsec_frame *const frames[],
			       unsigned int count, struct macsec_scratch *scratch)
{
	kernel_burst *open = library_is_faster(frames, count) ? chacha_ipsec_mb.open : open_burst;

	return open(state, frames, count, scratch);
}
#else
#define seal_by_faster seal_burst
#define open_by_faster open_burst
#endif

const struct macsec_kernel chacha_avx512 = {
	.name = "avx512",
	.needs = CPU_AVX512 | CPU_BMI2 | CPU_AES | CPU_PCLMUL, /* The last two for ipsec-mb. */
	.state_bytes = sizeof(struct chacha_key),
	.expand = chacha_expand,
	.seal = seal_by_faster,
	.open = open_by_faster,
};
