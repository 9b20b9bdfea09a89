/*
 * The ChaCha20 block function with a row of a block in each four lanes. It makes half as many
 * blocks as rounds.h but has them sooner, which is what a lone short frame needs.
 */
#ifndef MACSEC_CIPHERS_CHACHA_ROWS_H
#define MACSEC_CIPHERS_CHACHA_ROWS_H

#include "ciphers/chacha/rounds.h"

enum {
	ROWS = 4,
	ROW_BYTES = CHACHA_BLOCK_BYTES / ROWS,
	BLOCKS_PER_SET = LANES / 4, /* A set is four vectors, one for each row. */
	MAX_SETS = 2,
	ROW_BLOCKS = MAX_SETS * BLOCKS_PER_SET,
};

/* Four quarter rounds. Then the rows rotate, so that diagonals become columns or the reverse. */
STEP void row_round(vector row[ROWS], int places)
{
	UNROLLED
	for (int step = 0; step < STEPS; step += 2) {
		row[0] += row[1];
		row[3] = rotate_left(row[3] ^ row[0], step_rotations[step]);
		row[2] += row[3];
		row[1] = rotate_left(row[1] ^ row[2], step_rotations[step + 1]);
	}
	/* Row 1 is finished last and needed first, so it is the one that stays. */
	row[0] = rotate_rows(row[0], 4 - places);
	row[2] = rotate_rows(row[2], places);
	row[3] = rotate_rows(row[3], 2);
}

STEP vector gather_row(const vector input[CHACHA_WORDS], int row, int set)
{
	vector gathered = {0};

	UNROLLED
	for (int lane = 0; lane < LANES; lane++)
		gathered[lane] = input[4 * row + lane % 4][set * BLOCKS_PER_SET + lane / 4];
	return gathered;
}

STEP void scatter_row(uint8_t *keystream, int row, int set, vector words)
{
	UNROLLED
	for (int i = 0; i < BLOCKS_PER_SET; i++)
		memcpy(keystream + (set * BLOCKS_PER_SET + i) * CHACHA_BLOCK_BYTES +
			       row * ROW_BYTES,
		       (const uint8_t *)&words + i * ROW_BYTES, ROW_BYTES);
}

STEP void compute_sets(const vector input[CHACHA_WORDS], uint8_t *keystream, int sets)
{
	vector start[MAX_SETS][ROWS], x[MAX_SETS][ROWS];

	UNROLLED
	for (int i = 0; i < sets * ROWS; i++) {
		int set = i / ROWS, row = i % ROWS;

		/* Only the last row, of counter and nonce, differs between blocks. */
		x[set][row] = start[set][row] = gather_row(input, row, row == ROWS - 1 ? set : 0);
	}
	for (int round = 0; round < DOUBLE_ROUNDS; round++) {
		UNROLLED
		for (int i = 0; i < 2 * sets; i++)
			row_round(x[i % sets], i < sets ? 1 : 3);
	}
	UNROLLED
	for (int i = 0; i < sets * ROWS; i++) {
		int set = i / ROWS, row = i % ROWS;

		scatter_row(keystream, row, set, x[set][row] + start[set][row]);
	}
}

/** Writes the blocks of the first lanes of @p input, at most ROW_BLOCKS. */
static __attribute__((noinline)) void compute_by_rows(const vector input[CHACHA_WORDS],
						      uint8_t *keystream, int blocks)
{
	if (blocks <= BLOCKS_PER_SET)
		compute_sets(input, keystream, 1);
	else
		compute_sets(input, keystream, MAX_SETS);
}

#endif
