/*
 * GCM-SIV gives every frame keys of its own (RFC 8452 section 4), and for a short frame that is
 * most of the work. So it is done for a whole burst at once, with a frame in each lane.
 */
#ifndef MACSEC_CIPHERS_GCM_SIV_FRAME_KEYS_H
#define MACSEC_CIPHERS_GCM_SIV_FRAME_KEYS_H

#include "ciphers/aes/field.h"
#include "ciphers/aes/rounds.h"

enum {
	ROUNDS = AES_256_ROUNDS,
	DERIVED_BLOCKS = 6,
	HASH_VECTORS = 4, /* Between one reduction and the next. */
	POWERS = HASH_VECTORS * LANES,
};

struct siv_state {
	__m128i round_keys[ROUNDS + 1]; /* Of the key-generating key. */
	__m128i nonce;                  /* For PN 0, after four zero bytes. */
};

/* Except in the powers, the frame is the last index, so one vector loads neighbouring frames. */
struct frame_keys {
	__m128i round_keys[ROUNDS + 1][MACSEC_BURST_MAX];
	__m128i hash_keys[MACSEC_BURST_MAX];
	__m128i nonces[MACSEC_BURST_MAX];
	/* Each frame's H^POWERS down to H, then zeros for a vector's idle lane. */
	__m128i powers[MACSEC_BURST_MAX][POWERS + LANES - 1];
};

/* Each key is the first halves of two encrypted blocks, which are a counter and the nonce. */
STEP void derive_keys(struct frame_keys *keys, const struct siv_state *state,
		      struct macsec_frame *const frames[], unsigned int count)
{
	for (unsigned int i = 0; i < count; i += LANES) {
		const uint64_t second_pn = frames[i + 1 < count ? i + 1 : i]->pn;
		const vector nonces =
			vector_broadcast(state->nonce) ^
			vector_of_blocks(_mm_set_epi64x((int64_t)htobe64(frames[i]->pn), 0),
					 _mm_set_epi64x((int64_t)htobe64(second_pn), 0));
		vector blocks[DERIVED_BLOCKS];

		UNROLLED
		for (unsigned int counter = 0; counter < DERIVED_BLOCKS; counter++)
			blocks[counter] = nonces ^ vector_broadcast(_mm_set_epi64x(0, counter));
		aes_encrypt(blocks, DERIVED_BLOCKS, state->round_keys, 1, ROUNDS);
		vector_store(&keys->hash_keys[i], vector_low_halves(blocks[0], blocks[1]));
		vector_store(&keys->round_keys[0][i], vector_low_halves(blocks[2], blocks[3]));
		vector_store(&keys->round_keys[1][i], vector_low_halves(blocks[4], blocks[5]));
		vector_store(&keys->nonces[i],
			     vector_shuffle_words(nonces, _MM_SHUFFLE(0, 3, 2, 1)));
	}
}

/*
 * FIPS 197, section 5.2. With one word in all four columns ShiftRows does nothing, so AES's last
 * round is SubWord and the round constant.
 */
STEP void schedule_keys(struct frame_keys *keys, unsigned int count)
{
	for (unsigned int round = 2; round <= ROUNDS; round++) {
		const bool rotates = round % 2 == 0;
		const vector last_word =
			vector_broadcast(_mm_set1_epi32(rotates ? 0x0c0f0e0d : 0x0f0e0d0c));
		const vector constant =
			vector_broadcast(_mm_set1_epi32(rotates << (round / 2 - 1)));

		for (unsigned int i = 0; i < count; i += LANES) {
			const vector before = vector_load_blocks(&keys->round_keys[round - 1][i]);
			vector key = vector_load_blocks(&keys->round_keys[round - 2][i]);

			key ^= vector_shift_bytes_up(key, 4);
			key ^= vector_shift_bytes_up(key, 8);
			key ^= vector_aes_last_round(vector_shuffle_bytes(before, last_word),
						     constant);
			vector_store(&keys->round_keys[round][i], key);
		}
	}
}

STEP void tabulate_powers(struct frame_keys *keys, unsigned int count)
{
	for (unsigned int i = 0; i < count; i += LANES) {
		vector powers[POWERS + 1] = {[1] = vector_load_blocks(&keys->hash_keys[i])};

		UNROLLED
		for (unsigned int n = 2; n <= POWERS; n++)
			powers[n] =
				n % 2 ? multiply(powers[n - 1], powers[1]) : square(powers[n / 2]);
		UNROLLED
		for (unsigned int at = 0; at < POWERS + LANES - 1; at++) {
			__m128i lanes[LANES];

			vector_store(lanes, powers[POWERS - at]);
			UNROLLED
			for (unsigned int lane = 0; lane < LANES; lane++)
				keys->powers[i + lane][at] = lanes[lane];
		}
	}
}

STEP void make_frame_keys(struct frame_keys *keys, const struct siv_state *state,
			  struct macsec_frame *const frames[], unsigned int count)
{
	derive_keys(keys, state, frames, count);
	tabulate_powers(keys, count);
	schedule_keys(keys, count);
}

#endif
