/*
 * What the AEGIS variants share. The state is a ring of ROWS AES blocks, and an update is
 *
 *   row[i] = AESRound(row[i - 1]) XOR row[i]
 *
 * for all rows at once, with BLOCK_VECTORS inputs XORed into rows spaced evenly from row 0. Each
 * variant's file is compiled once for each instruction set, and first defines ROWS and the shape
 * that stream_aead.h describes.
 */
#ifndef MACSEC_CIPHERS_AEGIS_RING_H
#define MACSEC_CIPHERS_AEGIS_RING_H

#ifdef __VAES__
#include "ciphers/aegis/vaes.h"
#else
#include "ciphers/aegis/pieces.h"
#endif

#include "ciphers/aegis/kernels.h"
#include "ciphers/aes/build.h"

enum {
	INPUT_SPACING = ROWS / BLOCK_VECTORS,
	FINAL_UPDATES = 7,
};

struct cipher {
	vector row[ROWS];
};

/* The same 16 bytes in every piece. */
STEP vector repeated(const uint8_t *bytes)
{
	return vector_gather((const uint8_t *[]){bytes, bytes});
}

/* The constants C0 and C1: the Fibonacci numbers modulo 256. */
STEP vector fibonacci(unsigned int half)
{
	static const uint8_t numbers[2][16] = {
		{0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 121, 98},
		{219, 61, 24, 85, 109, 194, 47, 241, 32, 17, 49, 66, 115, 181, 40, 221},
	};

	return repeated(numbers[half]);
}

/* What each frame's PN adds to the first 16 bytes of the nonce. */
STEP vector pn_in_nonce(const uint64_t pn[FRAMES])
{
	return vector_of_words((uint64_t[]){0, htobe64(pn[0])},
			       (uint64_t[]){0, htobe64(pn[FRAMES - 1])});
}

STEP void add_to_row(struct cipher *cipher, unsigned int index, vector value)
{
	cipher->row[index] = vector_xor(cipher->row[index], value);
}

/* Going backwards lets each row be replaced where it stands. */
STEP void update_without_input(struct cipher *cipher)
{
	vector *row = cipher->row;
	vector last = row[ROWS - 1];

	UNROLLED
	for (unsigned int i = ROWS; i-- > 0;)
		row[i] = vector_aes_round(i > 0 ? row[i - 1] : last, row[i]);
}

/* Three forms of update follow, which differ in what waits for what. */

/* For an input that arrives last: the rounds run without it. */
STEP void update_with_late_input(struct cipher *cipher, const vector input[BLOCK_VECTORS])
{
	update_without_input(cipher);
	UNROLLED
	for (unsigned int i = 0; i < BLOCK_VECTORS; i++)
		add_to_row(cipher, i * INPUT_SPACING, input[i]);
}

/* For an input at hand: it goes through the round, and its row's old value need not. */
STEP void update(struct cipher *cipher, const vector input[BLOCK_VECTORS])
{
	vector *row = cipher->row;
	vector last = row[ROWS - 1];

	UNROLLED
	for (unsigned int i = ROWS; i-- > 0;) {
		vector source = i > 0 ? row[i - 1] : last;

		if (i % INPUT_SPACING == 0)
			row[i] = vector_xor(vector_aes_round(source, input[i / INPUT_SPACING]),
					    row[i]);
		else
			row[i] = vector_aes_round(source, row[i]);
	}
}

/* For the same input twice: it cancels in its own row, and only the next row's round sees it. */
STEP void update_twice(struct cipher *cipher, const vector input[BLOCK_VECTORS])
{
	update_without_input(cipher);

	vector *row = cipher->row;
	vector last = row[ROWS - 1];

	UNROLLED
	for (unsigned int i = ROWS; i-- > 0;) {
		vector source = i > 0 ? row[i - 1] : last;

		if (i % INPUT_SPACING == 1)
			source = vector_xor(source, input[i / INPUT_SPACING]);
		row[i] = vector_aes_round(source, row[i]);
	}
}

STEP void cipher_absorb(struct cipher *cipher, const vector block[BLOCK_VECTORS], bool late)
{
	if (late)
		update_with_late_input(cipher, block);
	else
		update(cipher, block);
}

STEP void final_updates(struct cipher *cipher, const vector input[BLOCK_VECTORS])
{
	UNROLLED
	for (unsigned int i = 0; i < FINAL_UPDATES / 2; i++)
		update_twice(cipher, input);
	update_with_late_input(cipher, input);
}

/*
 * An SA's frames differ at first only in the PN, which spreads round the ring by a row an update.
 * So the early states for PN 0 are kept with the key, and spare the rounds that the PN has not
 * reached. Each variant draws the spread, with a mark for each row of each early state:
 *
 *   .  as for PN 0      +  that XOR pn_in_nonce()      #  must be computed
 */
struct early_state {
	struct cipher cipher;
	vector round_of_row_0;
};

STEP void keep_early_state(struct early_state *early, const struct cipher *cipher)
{
	early->cipher = *cipher;
	early->round_of_row_0 = vector_aes_round(cipher->row[0], (vector){0});
}

/* An update from an early state. The compiler drops every round whose result gets replaced. */
STEP void early_update(struct cipher *cipher, const vector input[BLOCK_VECTORS],
		       const struct early_state *early, const char marks[ROWS], vector pn_change)
{
	UNROLLED
	for (unsigned int i = 0; i < ROWS; i++) {
		if (marks[i] == '.')
			cipher->row[i] = early->cipher.row[i];
		else if (marks[i] == '+')
			cipher->row[i] = vector_xor(early->cipher.row[i], pn_change);
	}

	vector row_1 = cipher->row[1];

	update_with_late_input(cipher, input);
	if (marks[0] == '.')
		cipher->row[1] = vector_xor(row_1, early->round_of_row_0);
}

STEP vector sum_of_rows(const struct cipher *cipher, unsigned int count)
{
	vector sum = cipher->row[0];

	UNROLLED
	for (unsigned int i = 1; i < count; i++)
		sum = vector_xor(sum, cipher->row[i]);
	return sum;
}

#endif
