/*
 * POLYVAL's field (RFC 8452), where the product of a and b is
 *
 *     a * b * x^-128 modulo x^128 + x^127 + x^126 + x^121 + 1
 */
#ifndef MACSEC_CIPHERS_AES_FIELD_H
#define MACSEC_CIPHERS_AES_FIELD_H

#include "ciphers/aes/vector.h"

enum {
	LOW_HALVES = 0x00,
	HIGH_HALVES = 0x11,
};

/** Unreduced products in Karatsuba's form: of the low halves, the folded halves and the high. */
struct sum {
	vector low, folded, high;
};

STEP vector swap_halves(vector value)
{
	return vector_shuffle_words(value, _MM_SHUFFLE(1, 0, 3, 2));
}

STEP vector fold_halves(vector value)
{
	return value ^ swap_halves(value);
}

/** Folds two vectors in three instructions: @p first into the low halves, @p second the high. */
STEP vector fold_pair(vector first, vector second)
{
	return vector_low_halves(first, second) ^ vector_high_halves(first, second);
}

STEP struct sum product(vector value, vector factor, vector folded_factor)
{
	return (struct sum){
		.low = vector_multiply(value, factor, LOW_HALVES),
		.folded = vector_multiply(fold_halves(value), folded_factor, LOW_HALVES),
		.high = vector_multiply(value, factor, HIGH_HALVES),
	};
}

/** Montgomery reduction: twice, a multiple of the modulus cancels the lowest 64 bits. */
STEP vector reduce(struct sum sum)
{
	const vector modulus = vector_broadcast(_mm_set_epi64x(0, (int64_t)0xc200000000000000));
	vector middle = sum.folded ^ sum.low ^ sum.high;

	middle ^= swap_halves(sum.low) ^ vector_multiply(sum.low, modulus, LOW_HALVES);
	return sum.high ^ swap_halves(middle) ^ vector_multiply(middle, modulus, LOW_HALVES);
}

static inline vector multiply(vector left, vector right)
{
	return reduce(product(left, right, fold_halves(right)));
}

/** In a square, the two products of a low half and a high one cancel. */
STEP vector square(vector value)
{
	const vector low = vector_multiply(value, value, LOW_HALVES);
	const vector high = vector_multiply(value, value, HIGH_HALVES);

	return reduce((struct sum){low, low ^ high, high});
}

#endif
