/* AES's key schedule, and its rounds on a few vectors abreast. */
#ifndef MACSEC_CIPHERS_AES_ROUNDS_H
#define MACSEC_CIPHERS_AES_ROUNDS_H

#include "ciphers/aes/vector.h"
#include "ciphers/kernel.h"

enum {
	AES_128_ROUNDS = 10,
	AES_256_ROUNDS = 14,
};

static inline uint32_t substitute_word(uint32_t word)
{
	return _mm_cvtsi128_si32(_mm_aeskeygenassist_si128(_mm_set1_epi32((int)word), 0));
}

/** FIPS 197, section 5.2, on little-endian words. @return The number of rounds. */
static inline unsigned int aes_schedule(__m128i *round_keys, const struct kernel_secret *secret)
{
	static const uint8_t round_constants[] = {1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36};
	const unsigned int key_words = secret->key_bytes == 32 ? 8 : 4;
	const unsigned int rounds = key_words == 8 ? AES_256_ROUNDS : AES_128_ROUNDS;
	uint32_t words[4 * (AES_256_ROUNDS + 1)] = {0};

	memcpy(words, secret->key, key_words * sizeof(*words));
	for (unsigned int i = key_words; i < 4 * (rounds + 1); i++) {
		uint32_t word = words[i - 1];

		if (i % 4 == 0)
			word = substitute_word(word);
		if (i % key_words == 0)
			word = (word >> 8 | word << 24) ^ round_constants[i / key_words - 1];
		words[i] = words[i - key_words] ^ word;
	}
	memcpy(round_keys, words, (rounds + 1) * sizeof(*round_keys));
	explicit_bzero(words, sizeof(words));
	return rounds;
}

STEP __m128i aes_encrypt_block(__m128i block, const __m128i *round_keys, unsigned int rounds)
{
	block ^= round_keys[0];
#pragma GCC unroll 14
	for (unsigned int round = 1; round < rounds; round++)
		block = _mm_aesenc_si128(block, round_keys[round]);
	return _mm_aesenclast_si128(block, round_keys[rounds]);
}

/** Encrypts @p count vectors under one key, whose round keys lie @p stride blocks apart. */
STEP void aes_encrypt(vector *blocks, unsigned int count, const __m128i *round_keys, size_t stride,
		      unsigned int rounds)
{
	UNROLLED
	for (unsigned int round = 0; round <= rounds; round++) {
		const vector key = vector_broadcast(round_keys[round * stride]);

		UNROLLED
		for (unsigned int i = 0; i < count; i++) {
			if (round == 0)
				blocks[i] ^= key;
			else if (round < rounds)
				blocks[i] = vector_aes_round(blocks[i], key);
			else
				blocks[i] = vector_aes_last_round(blocks[i], key);
		}
	}
}

#endif
