/* AEGIS's vector operations with a 128-bit register for each piece. */
#ifndef MACSEC_CIPHERS_AEGIS_PIECES_H
#define MACSEC_CIPHERS_AEGIS_PIECES_H

#ifdef __x86_64__
#include "ciphers/aegis/aesni.h"
#else
#include "ciphers/aegis/armv8.h"
#endif

typedef struct {
	aes_block piece[PIECES];
} vector;

STEP vector vector_xor(vector left, vector right)
{
	UNROLLED
	for (unsigned int i = 0; i < PIECES; i++)
		left.piece[i] = piece_xor(left.piece[i], right.piece[i]);
	return left;
}

STEP vector vector_and(vector left, vector right)
{
	UNROLLED
	for (unsigned int i = 0; i < PIECES; i++)
		left.piece[i] = piece_and(left.piece[i], right.piece[i]);
	return left;
}

STEP vector vector_aes_round(vector input, vector addend)
{
	UNROLLED
	for (unsigned int i = 0; i < PIECES; i++)
		input.piece[i] = piece_aes_round(input.piece[i], addend.piece[i]);
	return input;
}

STEP vector vector_gather(const uint8_t *const at[PIECES])
{
	vector value;

	UNROLLED
	for (unsigned int i = 0; i < PIECES; i++)
		value.piece[i] = piece_load(at[i]);
	return value;
}

STEP vector vector_load(const uint8_t *at)
{
	return vector_gather((const uint8_t *[]){at, at + sizeof(aes_block)});
}

STEP void vector_store_piece(uint8_t *at, vector value, unsigned int piece)
{
	piece_store(at, value.piece[piece]);
}

STEP void vector_store(uint8_t *at, vector value)
{
	UNROLLED
	for (unsigned int i = 0; i < PIECES; i++)
		vector_store_piece(at + i * sizeof(aes_block), value, i);
}

/* Two 64-bit words for the first piece, and two for the second if there is one. */
STEP vector vector_of_words(const uint64_t first[2], const uint64_t second[2])
{
	vector value;

	value.piece[PIECES - 1] = piece_of_words(second);
	value.piece[0] = piece_of_words(first);
	return value;
}

/* The first piece of @p first and the second of @p second. */
STEP vector vector_splice(vector first, vector second)
{
	second.piece[0] = first.piece[0];
	return second;
}

STEP vector vector_swap_pieces(vector value)
{
	vector swapped;

	UNROLLED
	for (unsigned int i = 0; i < PIECES; i++)
		swapped.piece[i] = value.piece[PIECES - 1 - i];
	return swapped;
}

#endif
