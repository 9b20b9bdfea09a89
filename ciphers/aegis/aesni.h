/* One AES block with AES-NI. */
#ifndef MACSEC_CIPHERS_AEGIS_AESNI_H
#define MACSEC_CIPHERS_AEGIS_AESNI_H

#include <immintrin.h>
#include <stdint.h>

#include "ciphers/unrolled.h"

typedef __m128i aes_block;

#define piece_xor _mm_xor_si128
#define piece_and _mm_and_si128

/* MixColumns(ShiftRows(SubBytes(input))) XOR addend. */
#define piece_aes_round _mm_aesenc_si128

STEP aes_block piece_load(const void *at)
{
	return _mm_loadu_si128(at);
}

STEP void piece_store(void *at, aes_block value)
{
	_mm_storeu_si128(at, value);
}

STEP aes_block piece_of_words(const uint64_t words[2])
{
	return _mm_set_epi64x(words[1], words[0]);
}

#endif
