/* Fills the state of our own AES-GCM kernels. */
#ifndef MACSEC_CIPHERS_GCM_EXPAND_H
#define MACSEC_CIPHERS_GCM_EXPAND_H

#include "ciphers/gcm/ghash.h"

static uint32_t substitute_word(uint32_t word)
{
	return _mm_cvtsi128_si32(_mm_aeskeygenassist_si128(_mm_set1_epi32((int)word), 0));
}

/* FIPS 197, section 5.2, on little-endian words. */
static void schedule_key(struct gcm_state *state, const struct kernel_secret *secret)
{
	static const uint8_t round_constants[] = {1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36};
	const unsigned int key_words = secret->key_bytes == 32 ? 8 : 4;
	uint32_t words[4 * (AES_256_ROUNDS + 1)] = {0};

	state->rounds = key_words == 8 ? AES_256_ROUNDS : AES_128_ROUNDS;
	memcpy(words, secret->key, key_words * sizeof(*words));
	for (unsigned int i = key_words; i < 4 * (state->rounds + 1); i++) {
		uint32_t word = words[i - 1];

		if (i % 4 == 0)
			word = substitute_word(word);
		if (i % key_words == 0)
			word = (word >> 8 | word << 24) ^ round_constants[i / key_words - 1];
		words[i] = words[i - key_words] ^ word;
	}
	memcpy(state->round_keys, words, sizeof(words));
	explicit_bzero(words, sizeof(words));
}

/* H is the encryption of zero. One more factor x makes up for the reversal of its bytes. */
static vector hash_key(const struct gcm_state *state)
{
	const __m128i modulus = _mm_set_epi64x((int64_t)0xc200000000000000, 1);
	__m128i key = state->round_keys[0];

	for (unsigned int round = 1; round < state->rounds; round++)
		key = _mm_aesenc_si128(key, state->round_keys[round]);
	key = _mm_aesenclast_si128(key, state->round_keys[state->rounds]);
	key = _mm_shuffle_epi8(key, reversed_byte_order());

	__m128i overflow = _mm_srai_epi32(_mm_shuffle_epi32(key, _MM_SHUFFLE(3, 3, 3, 3)), 31);
	__m128i doubled = _mm_slli_epi64(key, 1) | _mm_slli_si128(_mm_srli_epi64(key, 63), 8);

	return vector_broadcast(doubled ^ (overflow & modulus));
}

static vector multiply(vector left, vector right)
{
	return reduce(product(left, right, fold_halves(right)));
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

#if GCM_VECTOR_BITS == 128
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

	schedule_key(state, secret);
	memcpy(counter, secret->nonce, GCM_NONCE_BYTES);
	state->first_counter = _mm_loadu_si128((const void *)counter) ^ state->round_keys[0];

	vector key = hash_key(state);

	tabulate_powers(state, key);
#if GCM_VECTOR_BITS == 128
	tabulate_lengths(state, key);
#endif
	return true;
}

#endif
