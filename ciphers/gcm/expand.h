/* Fills the state of our own AES-GCM kernels. */
#ifndef MACSEC_CIPHERS_GCM_EXPAND_H
#define MACSEC_CIPHERS_GCM_EXPAND_H

#include "ciphers/gcm/ghash.h"

/* H is the encryption of zero. One more factor x makes up for the reversal of its bytes. */
static vector hash_key(const struct gcm_state *state)
{
	const __m128i modulus = _mm_set_epi64x((int64_t)0xc200000000000000, 1);
	const __m128i key = _mm_shuffle_epi8(
		aes_encrypt_block(_mm_setzero_si128(), state->round_keys, state->rounds),
		reversed_byte_order());
	__m128i overflow = _mm_srai_epi32(_mm_shuffle_epi32(key, _MM_SHUFFLE(3, 3, 3, 3)), 31);
	__m128i doubled = _mm_slli_epi64(key, 1) | _mm_slli_si128(_mm_srli_epi64(key, 63), 8);

	return vector_broadcast(doubled ^ (overflow & modulus));
}

static void tabulate_powers(struct gcm_state *state, vector key)
{
	vector power = key;

	for (unsigned int i = POWERS; i-- > 0; power = multiply(power, key)) {
		vector later = i + LANES < POWERS ? vector_broadcast(state->powers[i + LANES])
						  : (vector){0};

		state->powers[i] = vector_first_lane(power);
		state->folded_powers[i] = vector_first_lane(fold_pair(power, later));
	}
}

#if VECTOR_BITS == 128
static __m128i length_share(vector key, size_t aad_bytes, size_t text_bytes)
{
	return vector_first_lane(reverse_bytes(multiply(length_block(aad_bytes, text_bytes), key)));
}

static void tabulate_lengths(struct gcm_state *state, vector key)
{
	for (size_t blocks = 0; blocks < SHORT_VECTORS; blocks++) {
		state->whole_blocks_term[false][blocks] =
			length_share(key, AAD_BYTES_WITHOUT_SCI, blocks * BLOCK_BYTES);
		state->whole_blocks_term[true][blocks] =
			length_share(key, AAD_BYTES_WITH_SCI, blocks * BLOCK_BYTES);
	}
	for (size_t bytes = 0; bytes < BLOCK_BYTES; bytes++)
		state->odd_bytes_term[bytes] = length_share(key, 0, bytes);
}
#endif

static bool expand(void *opaque, const struct kernel_secret *secret)
{
	struct gcm_state *state = opaque;
	uint8_t counter[BLOCK_BYTES] = {[BLOCK_BYTES - 1] = 1};

	state->rounds = aes_schedule(state->round_keys, secret);
	memcpy(counter, secret->nonce, GCM_NONCE_BYTES);
	state->first_counter = _mm_loadu_si128((const void *)counter) ^ state->round_keys[0];

	vector key = hash_key(state);

	tabulate_powers(state, key);
#if VECTOR_BITS == 128
	tabulate_lengths(state, key);
#endif
	return true;
}

#endif
