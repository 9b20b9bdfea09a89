/*
 * GHASH as a sum of products: the block that is d from the end contributes block * H^d.
 *
 * With the powers in a table, no product waits for another and a sum is reduced only at its end.
 * Blocks are byte-reversed, which turns GCM's field into POLYVAL's (RFC 8452, appendix A).
 */
#ifndef MACSEC_CIPHERS_GCM_GHASH_H
#define MACSEC_CIPHERS_GCM_GHASH_H

#include "ciphers/aes/field.h"
#include "ciphers/gcm/keystream.h"

enum {
	/* A message longer than the table goes round it in laps of this many blocks. */
	LAP_BLOCKS = POWERS - SHORT_VECTORS * LANES,
};

struct ghash {
	struct sum sum;
	const struct gcm_state *state;
	const __m128i *power; /**< The next block's factor, in the state's table. */
	/** A constant. Folding factors anew costs less than their table, if that is in no cache. */
	bool folds_factors;
};

STEP __m128i reversed_byte_order(void)
{
	return _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

STEP vector reverse_bytes(vector value)
{
	return vector_shuffle_bytes(value, vector_broadcast(reversed_byte_order()));
}

/** The last block of every message, already reversed. */
STEP __m128i length_block(size_t aad_bytes, size_t text_bytes)
{
	return _mm_set_epi64x((int64_t)aad_bytes * 8, (int64_t)text_bytes * 8);
}

/** Begins a message of at most POWERS @p blocks, the length block included. */
STEP struct ghash ghash_start_short(const struct gcm_state *state, struct mode mode, size_t blocks)
{
	return (struct ghash){.state = state,
			      .power = &state->powers[POWERS - blocks],
			      .folds_factors = mode.mixed_keys};
}

/** Begins a message of any length, which then needs ghash_make_room(). */
STEP struct ghash ghash_start(const struct gcm_state *state, struct mode mode, size_t blocks)
{
	while (blocks > POWERS)
		blocks -= LAP_BLOCKS;
	return ghash_start_short(state, mode, blocks);
}

/** Ensures that the table has factors for the next @p blocks, by Horner's rule over laps. */
STEP void ghash_make_room(struct ghash *hash, size_t blocks)
{
	const size_t lap = POWERS - LAP_BLOCKS;

	if (__builtin_expect(hash->power <= &hash->state->powers[POWERS - blocks], 1))
		return;
	hash->sum = product(reduce(hash->sum), vector_broadcast(hash->state->powers[lap]),
			    vector_broadcast(hash->state->folded_powers[lap]));
	hash->power -= LAP_BLOCKS;
}

STEP vector next_factor(const struct ghash *hash)
{
	return vector_in_register(vector_load_blocks(hash->power));
}

STEP vector next_folded_factor(const struct ghash *hash)
{
	const size_t apart =
		offsetof(struct gcm_state, folded_powers) - offsetof(struct gcm_state, powers);

	return vector_in_register(
		vector_load_blocks((const void *)((const char *)hash->power + apart)));
}

/** Adds the products of the low halves and of the high halves, which may go to one sum. */
STEP void add_products(vector *low_sum, vector *high_sum, vector value, vector factor,
		       struct beside beside, unsigned int step)
{
	/* Adding later is faster, but takes a register that a whole group of AES does not leave. */
	const bool crowded = beside.stream && beside.stream->count >= GROUP_VECTORS;

	keystream_advance(beside, step);

	vector low = vector_pin(vector_multiply(value, factor, LOW_HALVES));

	if (crowded)
		*low_sum = vector_pin(*low_sum ^ low);
	keystream_advance(beside, step + 1);

	vector high = vector_pin(vector_multiply(value, factor, HIGH_HALVES));

	if (!crowded)
		*low_sum = vector_pin(*low_sum ^ low);
	*high_sum = vector_pin(*high_sum ^ high);
}

STEP void ghash_add(struct ghash *hash, vector reversed, struct beside beside)
{
	struct sum *sum = &hash->sum;
	vector factor = next_factor(hash);

	add_products(&sum->low, &sum->high, reversed, factor, beside, 0);

	vector folded = vector_pin(fold_halves(reversed));

	factor = hash->folds_factors ? fold_halves(factor) : next_folded_factor(hash);
	keystream_advance(beside, 2);
	sum->folded = vector_pin(sum->folded ^ vector_multiply(folded, factor, LOW_HALVES));
	hash->power += LANES;
}

/** Adds two vectors, a little faster than one after the other. */
STEP void ghash_add_pair(struct ghash *hash, vector first, vector second, struct beside beside)
{
	const struct ghash start = *hash;
	struct sum *sum = &hash->sum;
	const vector first_factor = next_factor(hash);

	add_products(&sum->low, &sum->high, first, first_factor, beside, 0);
	hash->power += LANES;

	vector folded = vector_pin(fold_pair(first, second));
	const vector second_factor = next_factor(hash);

	add_products(&sum->low, &sum->high, second, second_factor, beside, 2);
	hash->power += LANES;

	vector factors = hash->folds_factors ? fold_pair(first_factor, second_factor)
					     : next_folded_factor(&start);

	add_products(&sum->folded, &sum->folded, folded, factors, beside, 4);
}

/** Vector @p i of @p span, reversed, and padded with zeros if it is the last. */
STEP vector span_input(struct span span, unsigned int i)
{
	const uint8_t *from = span.data + i * VECTOR_BYTES;
	const size_t rest = span.bytes - i * VECTOR_BYTES;
	const vector order = i == 0 && span.has_aad ? *span.first_order
						    : vector_broadcast(reversed_byte_order());

	if (i + 1 < span.vectors || span.whole)
		return vector_pin(vector_shuffle_bytes(vector_load(from), order));
	return vector_shuffle_bytes(
		vector_pad(span.last ? *span.last : vector_load_part(from, rest), rest), order);
}

/** Adds @p span, beside the AES for as many vectors. */
STEP void ghash_add_span(struct ghash *hash, struct span span, struct beside beside)
{
	const __m128i *end = hash->power + span_blocks(span);

	UNROLLED
	for (unsigned int i = 0; i < span.vectors; i += 2, beside.vector += 2) {
		vector first = span_input(span, i);

		if (i + 1 < span.vectors)
			ghash_add_pair(hash, first, span_input(span, i + 1), beside);
		else
			ghash_add(hash, first, beside);
	}
	hash->power = end;
}

/** The hash, in the byte order of a tag. */
STEP __m128i ghash_result(const struct ghash *hash)
{
	return _mm_shuffle_epi8(vector_sum_lanes(reduce(hash->sum)), reversed_byte_order());
}

#endif
