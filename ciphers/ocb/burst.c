/*
 * OCB with AES-128 (RFC 7253), on x86-64.
 *
 * Block i is masked before and after AES with Offset_i, which is the nonce's Offset_0 XOR a step
 * that depends on the key and i alone. With the steps in a table, no block waits for another.
 */
#include "ciphers/aes/build.h"

#include "ciphers/aes/rounds.h"
#include "ciphers/ocb/kernels.h"

enum {
	ROUNDS = AES_128_ROUNDS,
	GROUP_VECTORS = 8,  /* As many as run through AES abreast. */
	TABLE_BLOCKS = 100, /* Enough for MTU 1500. */
	MOST_BLOCKS = MACSEC_MAX_FRAME_BYTES / BLOCK_BYTES,
	DOUBLINGS = 10,
	BOTTOM_MASK = 63,
};

_Static_assert(MOST_BLOCKS < 1 << DOUBLINGS, "every block needs its L");
_Static_assert((MOST_BLOCKS + LANES) * BLOCK_BYTES <= KERNEL_SCRATCH_BYTES, "steps must fit");

struct ocb_state {
	__m128i round_keys[ROUNDS + 1];
	__m128i l_star, l_dollar;
	__m128i nonce_block;                 /* For PN 0. */
	uint64_t bottom;                     /* Its last six bits. */
	__m128i steps[TABLE_BLOCKS + LANES]; /* Offset_i XOR Offset_0. */
	__m128i inverse_keys[ROUNDS + 1];
	__m128i l[DOUBLINGS];
};

/* Section 4.2's Stretch, which serves 64 PNs in a row: its 64-bit words 0 and 1, and 1 and 2. */
struct stretch {
	uint64_t top_of_pn;
	__m128i first, second;
};

enum work {
	HASH,
	ENCRYPT,
	DECRYPT,
};

/* A run through the associated data or the text. */
struct pass {
	const struct ocb_state *state;
	const __m128i *steps;
	__m128i first_offset;
	vector sum; /* Of AES's output for HASH, and otherwise of the plaintext. */
};

STEP __m128i encrypt_block(const struct ocb_state *state, __m128i block)
{
	return aes_encrypt_block(block, state->round_keys, ROUNDS);
}

STEP void decrypt_vectors(const struct ocb_state *state, vector *blocks, unsigned int count)
{
	UNROLLED
	for (unsigned int round = 0; round <= ROUNDS; round++) {
		const vector key = vector_broadcast(state->inverse_keys[round]);

		UNROLLED
		for (unsigned int i = 0; i < count; i++) {
			if (round == 0)
				blocks[i] ^= key;
			else if (round < ROUNDS)
				blocks[i] = vector_aes_inverse_round(blocks[i], key);
			else
				blocks[i] = vector_aes_inverse_last_round(blocks[i], key);
		}
	}
}

/* Between a block's bytes and its two big-endian words. */
STEP __m128i swap_word_bytes(__m128i block)
{
	return _mm_shuffle_epi8(block,
				_mm_set_epi8(8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7));
}

/* Section 2's double(). */
static __m128i doubled(__m128i block)
{
	const __m128i words = swap_word_bytes(block);
	const __m128i carries =
		_mm_shuffle_epi32(_mm_srai_epi32(words, 31), _MM_SHUFFLE(1, 1, 3, 3));

	return swap_word_bytes(_mm_slli_epi64(words, 1) ^ (carries & _mm_set_epi64x(0x87, 1)));
}

/* With room for the idle lane of a last vector. */
static void tabulate_steps(__m128i *steps, size_t blocks, const struct ocb_state *state)
{
	__m128i step = steps[0] = _mm_setzero_si128();

	for (size_t i = 1; i < blocks + LANES; i++)
		steps[i] = step ^= state->l[__builtin_ctzl(i)];
}

static bool expand(void *opaque, const struct kernel_secret *secret)
{
	struct ocb_state *state = opaque;
	/* Section 4.2: TAGLEN mod 128, zeros, a one, and the nonce. */
	uint8_t *nonce_block = (uint8_t *)&state->nonce_block;

	aes_schedule(state->round_keys, secret);
	for (unsigned int round = 0; round <= ROUNDS; round++) {
		const __m128i key = state->round_keys[ROUNDS - round];

		state->inverse_keys[round] = round % ROUNDS ? _mm_aesimc_si128(key) : key;
	}
	state->l_star = encrypt_block(state, _mm_setzero_si128());
	state->l_dollar = doubled(state->l_star);
	for (unsigned int i = 0; i < DOUBLINGS; i++)
		state->l[i] = doubled(i > 0 ? state->l[i - 1] : state->l_dollar);
	tabulate_steps(state->steps, TABLE_BLOCKS, state);

	nonce_block[3] = 1;
	memcpy(nonce_block + 4, secret->nonce, BLOCK_BYTES - 4);
	state->bottom = nonce_block[BLOCK_BYTES - 1] & BOTTOM_MASK;
	nonce_block[BLOCK_BYTES - 1] &= ~BOTTOM_MASK;
	return true;
}

STEP struct stretch stretch_for(const struct ocb_state *state, uint64_t pn)
{
	const uint64_t top_of_pn = pn & ~(uint64_t)BOTTOM_MASK;
	const __m128i top = swap_word_bytes(encrypt_block(
		state, state->nonce_block ^ _mm_set_epi64x((int64_t)htobe64(top_of_pn), 0)));
	const __m128i low = _mm_unpackhi_epi64(top, top);
	const __m128i extension = top ^ (_mm_slli_epi64(top, 8) | _mm_srli_epi64(low, 56));

	return (struct stretch){top_of_pn, top, _mm_unpacklo_epi64(low, extension)};
}

STEP __m128i first_offset(const struct ocb_state *state, struct stretch *stretch, uint64_t pn)
{
	const int bottom = (int)((pn ^ state->bottom) & BOTTOM_MASK);

	if ((pn ^ stretch->top_of_pn) > BOTTOM_MASK)
		*stretch = stretch_for(state, pn);
	return swap_word_bytes(_mm_sll_epi64(stretch->first, _mm_cvtsi32_si128(bottom)) |
			       _mm_srl_epi64(stretch->second, _mm_cvtsi32_si128(64 - bottom)));
}

STEP vector offsets_at(const struct pass *pass, size_t block)
{
	return vector_load_blocks(&pass->steps[block + 1]) ^ vector_broadcast(pass->first_offset);
}

/* Takes @p count vectors from @p block on. A @p lone block fills only the first lane of one. */
STEP void whole_vectors(struct pass *pass, uint8_t *data, size_t block, unsigned int count,
			bool lone, enum work work)
{
	vector blocks[GROUP_VECTORS];

	data += block * BLOCK_BYTES;
	UNROLLED
	for (unsigned int i = 0; i < count; i++) {
		blocks[i] = lone ? vector_from_block(block_load(data))
				 : vector_load(data + i * VECTOR_BYTES);
		if (work == ENCRYPT)
			pass->sum ^= blocks[i];
		blocks[i] ^= offsets_at(pass, block + i * LANES);
	}
	if (work == DECRYPT)
		decrypt_vectors(pass->state, blocks, count);
	else
		aes_encrypt(blocks, count, pass->state->round_keys, 1, ROUNDS);
	UNROLLED
	for (unsigned int i = 0; i < count; i++) {
		if (work != HASH)
			blocks[i] ^= offsets_at(pass, block + i * LANES);
		if (work != ENCRYPT)
			pass->sum ^= lone ? vector_pad(blocks[i], BLOCK_BYTES) : blocks[i];
		if (work != HASH && lone)
			block_store(data, vector_first_lane(blocks[i]));
		else if (work != HASH)
			vector_store(data + i * VECTOR_BYTES, blocks[i]);
	}
}

STEP void whole_blocks(struct pass *pass, uint8_t *data, size_t blocks, enum work work)
{
	size_t done = 0;

	for (; done + GROUP_VECTORS * LANES <= blocks; done += GROUP_VECTORS * LANES)
		whole_vectors(pass, data, done, GROUP_VECTORS, false, work);
	/* The CPU overlaps these by itself, with each other and with the next frame's. */
	for (; done + LANES <= blocks; done += LANES)
		whole_vectors(pass, data, done, 1, false, work);
	if (LANES > 1 && done < blocks)
		whole_vectors(pass, data, done, 1, true, work);
}

/* The first @p bytes of @p block, a one bit, and zeros. */
STEP __m128i padded(__m128i block, size_t bytes)
{
	return (block & block_load(leading_bytes_mask(bytes))) |
	       _mm_slli_epi64(block_load(one_at_byte(bytes)), 7);
}

/* Section 4.1. The text or the ICV follows, so a partial block can be read as a whole one. */
STEP __m128i hash(const struct ocb_state *state, const __m128i *steps, uint8_t *aad, size_t bytes)
{
	const size_t blocks = bytes / BLOCK_BYTES, rest = bytes % BLOCK_BYTES;
	struct pass pass = {.state = state, .steps = steps};

	whole_blocks(&pass, aad, blocks, HASH);
	if (rest == 0)
		return vector_sum_lanes(pass.sum);

	const __m128i last = padded(block_load(aad + blocks * BLOCK_BYTES), rest);

	return vector_sum_lanes(pass.sum) ^
	       encrypt_block(state, last ^ steps[blocks] ^ state->l_star);
}

/* Sections 4.2 and 4.3. @return The tag, but for the hash of the associated data. */
STEP __m128i crypt_text(struct pass pass, uint8_t *text, size_t bytes, enum work work)
{
	const struct ocb_state *state = pass.state;
	const size_t blocks = bytes / BLOCK_BYTES, rest = bytes % BLOCK_BYTES;

	whole_blocks(&pass, text, blocks, work);

	__m128i offset = pass.first_offset ^ pass.steps[blocks];
	__m128i checksum = vector_sum_lanes(pass.sum);

	if (rest > 0) {
		uint8_t *last = text + blocks * BLOCK_BYTES;

		offset ^= state->l_star;

		const __m128i input = block_load(last);
		const __m128i output = input ^ (encrypt_block(state, offset) &
						block_load(leading_bytes_mask(rest)));

		block_store(last, output);
		checksum ^= padded(work == ENCRYPT ? input : output, rest);
	}
	return encrypt_block(state, checksum ^ offset ^ state->l_dollar);
}

STEP uint32_t run_burst(const struct ocb_state *state, struct macsec_frame *const frames[],
			unsigned int count, struct macsec_scratch *scratch, enum work work)
{
	struct stretch stretch = stretch_for(state, frames[0]->pn);
	const __m128i *steps = state->steps;
	uint32_t failed = 0;

	for (unsigned int i = 0; i < count; i++) {
		const struct macsec_frame frame = *frames[i];

		if (frame.aad_bytes + frame.text_bytes > TABLE_BLOCKS * BLOCK_BYTES &&
		    steps == state->steps) {
			tabulate_steps((__m128i *)scratch->bytes, MOST_BLOCKS, state);
			steps = (const __m128i *)scratch->bytes;
		}

		const struct pass pass = {.state = state,
					  .steps = steps,
					  .first_offset = first_offset(state, &stretch, frame.pn)};
		const __m128i icv = block_load(frame_icv(&frame));
		__m128i tag = hash(state, steps, frame.data, frame.aad_bytes);

		tag ^= crypt_text(pass, frame_text(&frame), frame.text_bytes, work);
		if (work == ENCRYPT)
			block_store(frame_icv(&frame), tag);
		else
			failed |= icv_differs((const uint8_t *)&tag, (const uint8_t *)&icv) << i;
	}
	return failed;
}

static uint32_t seal_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return run_burst(state, frames, count, scratch, ENCRYPT);
}

static uint32_t open_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return run_burst(state, frames, count, scratch, DECRYPT);
}

const struct macsec_kernel KERNEL_OF(ocb) = {
	.name = KERNEL_NAME,
	.needs = KERNEL_NEEDS,
	.state_bytes = sizeof(struct ocb_state),
	.expand = expand,
	.seal = seal_burst,
	.open = open_burst,
};
