/* A 64-bit word from each of four frames, in an AVX2 register. */
#ifndef MACSEC_CIPHERS_LANES_AVX2_H
#define MACSEC_CIPHERS_LANES_AVX2_H

#include <immintrin.h>

#include "ciphers/lanes.h"

typedef uint64_t word __attribute__((vector_size(32)));

STEP word broadcast(uint64_t value)
{
	return (word){value, value, value, value};
}

STEP word rotate_left(word x, int bits)
{
	if (bits == 32)
		return (word)_mm256_shuffle_epi32((__m256i)x, 0xb1);
	if (bits == 16)
		return (word)_mm256_shuffle_epi8(
			(__m256i)x, _mm256_setr_epi64x(0x0504030201000706, 0x0d0c0b0a09080f0e,
						       0x0504030201000706, 0x0d0c0b0a09080f0e));
	/* More execution units can add than can shift. */
	return (bits == 1 ? x + x : x << bits) | x >> (64 - bits);
}

STEP word rotate_right(word x, int bits)
{
	return rotate_left(x, 64 - bits);
}

/** Copies @p count words in those lanes where @p mask is set. */
STEP void copy_lanes(word *to, const word *from, int count, word mask)
{
	UNROLLED
	for (int i = 0; i < count; i++)
		to[i] = (word)_mm256_blendv_pd((__m256d)to[i], (__m256d)from[i], (__m256d)mask);
}

STEP word span_lengths(const struct lane_spans *spans)
{
	return (word){spans->bytes[0], spans->bytes[1], spans->bytes[2], spans->bytes[3]};
}

/** The lanes whose last whole block ends at @p offset. */
STEP word lanes_ending_at(const struct lane_spans *spans, size_t offset)
{
	return (word)((span_lengths(spans) & -(uint64_t)LANE_BLOCK_BYTES) == offset);
}

/** Each frame's big-endian PN, read as a little-endian word. */
STEP word load_pns(struct macsec_frame *const frames[GROUP_LANES])
{
	word pns = {0};

	UNROLLED
	for (int lane = 0; lane < GROUP_LANES; lane++)
		pns[lane] = __builtin_bswap64(frames[lane]->pn);
	return pns;
}

/** Reads 16 bytes for each lane, as two words. */
STEP void load_blocks(word block[2], uint8_t *const base[GROUP_LANES], size_t offset)
{
	__m256i even = _mm256_loadu2_m128i((const __m128i_u *)(base[2] + offset),
					   (const __m128i_u *)(base[0] + offset));
	__m256i odd = _mm256_loadu2_m128i((const __m128i_u *)(base[3] + offset),
					  (const __m128i_u *)(base[1] + offset));

	block[0] = (word)_mm256_unpacklo_epi64(even, odd);
	block[1] = (word)_mm256_unpackhi_epi64(even, odd);
}

STEP void store_blocks(uint8_t *const base[GROUP_LANES], size_t offset, const word block[2])
{
	__m256i even = _mm256_unpacklo_epi64((__m256i)block[0], (__m256i)block[1]);
	__m256i odd = _mm256_unpackhi_epi64((__m256i)block[0], (__m256i)block[1]);

	_mm256_storeu2_m128i((__m128i_u *)(base[2] + offset), (__m128i_u *)(base[0] + offset),
			     even);
	_mm256_storeu2_m128i((__m128i_u *)(base[3] + offset), (__m128i_u *)(base[1] + offset), odd);
}

/** Finds what follows each span's whole blocks. The ICV makes 16 bytes there readable. */
STEP void find_tails(uint8_t *tails[GROUP_LANES], const struct lane_spans *spans)
{
	UNROLLED
	for (int lane = 0; lane < GROUP_LANES; lane++)
		tails[lane] = spans->start[lane] + whole_block_bytes(spans, lane);
}

/** Unlike C's shift, gives 0 where @p bits is not 0 to 63. */
STEP word shift_left_or_clear(word x, word bits)
{
	return (word)_mm256_sllv_epi64((__m256i)x, (__m256i)bits);
}

/** Writes each frame's ICV if @p sealing, and otherwise returns the lanes where it differs. */
STEP uint32_t store_or_check_icvs(struct macsec_frame *const frames[GROUP_LANES], const word icv[2],
				  bool sealing)
{
	uint8_t *places[GROUP_LANES];
	word received[2];

	UNROLLED
	for (int lane = 0; lane < GROUP_LANES; lane++)
		places[lane] = frame_icv(frames[lane]);
	if (sealing) {
		store_blocks(places, 0, icv);
		return 0;
	}
	load_blocks(received, places, 0);

	word difference = (icv[0] ^ received[0]) | (icv[1] ^ received[1]);

	return (uint32_t)_mm256_movemask_pd((__m256d)(difference | -difference));
}

#endif
