/* One AES block with ARMv8's cryptographic extension. See aesni.h. */
#ifndef MACSEC_CIPHERS_AEGIS_ARMV8_H
#define MACSEC_CIPHERS_AEGIS_ARMV8_H

#include <arm_neon.h>

#include "ciphers/unrolled.h"

typedef uint8x16_t aes_block;

#define piece_xor veorq_u8
#define piece_and vandq_u8
#define piece_load vld1q_u8
#define piece_store vst1q_u8

/* AESE adds its key before the round and not after, so it gets zero. */
STEP aes_block piece_aes_round(aes_block input, aes_block addend)
{
	return veorq_u8(vaesmcq_u8(vaeseq_u8(input, vdupq_n_u8(0))), addend);
}

STEP aes_block piece_of_words(const uint64_t words[2])
{
	return vreinterpretq_u8_u64(vcombine_u64(vcreate_u64(words[0]), vcreate_u64(words[1])));
}

#endif
