/* What our own AES-GCM kernels precompute for an SA. */
#ifndef MACSEC_CIPHERS_GCM_STATE_H
#define MACSEC_CIPHERS_GCM_STATE_H

#include "ciphers/aes/rounds.h"
#include "ciphers/gcm/vector.h"

enum {
	/* The associated data of an encrypted frame: addresses, SecTAG and perhaps an SCI. */
	AAD_BYTES_WITHOUT_SCI = 20,
	AAD_BYTES_WITH_SCI = 28,
	/* A 60-byte frame hashes two blocks of associated data, three of text and the lengths. */
	HOT_POWERS = 6,
};

/* What a frame under mixed keys reads lies in one piece, which grows downwards with its length. */
struct gcm_state {
	/** H^POWERS down to H, then zeros for a vector's idle lanes. */
	__m128i powers[POWERS + LANES - 1];

	__m128i round_keys[AES_256_ROUNDS + 1];
	/** The counter block for PN 0 and counter 1, XORed with the first round key. */
	__m128i first_counter;
	unsigned int rounds;

	/**
	 * For Karatsuba's middle product. The low half is that power's two halves XORed together;
	 * the high half is the same for the power one vector later.
	 */
	__m128i folded_powers[POWERS + LANES - 1];

#if VECTOR_BITS == 128
	/**
	 * The length block's share of a short frame's tag, where no lane is idle to compute it. It
	 * is linear, so it splits into a term for SCI and whole blocks, and one for the odd bytes.
	 */
	__m128i whole_blocks_term[2][SHORT_VECTORS];
	__m128i odd_bytes_term[BLOCK_BYTES];
#endif
};

#endif
