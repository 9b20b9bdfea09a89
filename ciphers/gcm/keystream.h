/*
 * AES in counter mode, with two rounds of each block shared between frames.
 *
 * Let R(pn, counter) be the AES state after round 2. Round 1 sends the PN's lowest byte to column
 * 3, and the counter's two low bytes to columns 0 and 1. Round 2 is a sum of functions of single
 * bytes. So among PNs that differ only in their lowest byte, the offset
 *
 *     R(pn, counter) ^ R(pn, 1)
 *
 * does not depend on the PN. We tabulate it for each such run of frames. A block then starts at
 * round 3, with one XOR in place of an increment, a byte swap and three round keys.
 *
 * Frames under different keys share no round. Their offsets are the same thing taken before round
 * 1, where it is just the counter, and the rest of the code need not know.
 */
#ifndef MACSEC_CIPHERS_GCM_KEYSTREAM_H
#define MACSEC_CIPHERS_GCM_KEYSTREAM_H

#include <sys/param.h>

#include "ciphers/gcm/state.h"

enum {
	FIRST_UNSHARED_ROUND = 3,
	MULTIPLICATIONS_PER_VECTOR = 3,
	NO_FRAME = UINT8_MAX,
	TAG_COUNTER = 1, /* Its block masks the tag, and the text's follow. */
};

/** Compile-time constants. Each combination that is used has its own copy of the code. */
struct mode {
	unsigned int rounds;
	bool sealing;
	bool mixed_keys;
};

/** Frames that share offsets: under one key, those whose PNs differ only in the lowest byte. */
struct run {
	const struct gcm_state *state;
	const void *const *states; /**< With mixed keys, one for each frame instead. */
	__m128i *offsets; /**< For each counter from 1 on. Key material, indexed by position. */
	struct macsec_frame *const *frames;
	const uint8_t *next; /**< Links the frames of a class by index, up to NO_FRAME. */
	bool cold;           /**< See kernel_mixed_burst. */
};

/** Vectors on their way through AES side by side. The count is a compile-time constant. */
struct keystream {
	vector key; /**< Of the round under way. */
	/** Stored outside this struct, or clang would not see that the counts are constant. */
	vector *vectors;
	unsigned int count;
	struct mode mode;
	const struct gcm_state *state;
};

/* clang-format off */
/** With room for a group or a short frame, until the end of the enclosing block. */
#define NEW_KEYSTREAM {.vectors = (vector[SHORT_VECTORS]){{0}}}
/* clang-format on */

/**
 * The AES to run beside the hash of one vector. The two overlap only if their instructions lie
 * close together, so the rounds are dealt out evenly between the multiplications.
 */
struct beside {
	struct keystream *stream; /**< NULL if there is none. */
	unsigned int vector;      /**< Which this is, */
	unsigned int vectors;     /**< of how many that are hashed during the stream. */
};

STEP bool same_run(uint64_t pn, uint64_t other_pn)
{
	return (pn ^ other_pn) <= UINT8_MAX;
}

STEP const struct gcm_state *state_of(const struct run *run, struct mode mode, size_t index)
{
	return mode.mixed_keys ? run->states[index] : run->state;
}

/** Starts to fetch as much of a frame's state as @p vectors of text will read under mixed keys. */
STEP void fetch_state(const struct run *run, size_t index, size_t vectors)
{
	const struct gcm_state *state = run->states[index];
	const size_t bytes = sizeof(state->round_keys) +
			     MIN((vectors + 1) * VECTOR_BYTES, sizeof(state->powers));

	UNROLLED
	for (size_t back = 0; back <= bytes; back += KERNEL_ALIGNMENT)
		__builtin_prefetch((const char *)&state->first_counter - back);
}

/** One frame ahead. Fetching all the states beforehand would leave the CPU idle meanwhile. */
STEP void fetch_next_state(const struct run *run, struct mode mode, size_t index, size_t vectors)
{
	if (mode.mixed_keys && run->cold && run->next[index] != NO_FRAME)
		fetch_state(run, run->next[index], vectors);
}

STEP unsigned int first_own_round(struct mode mode)
{
	return mode.mixed_keys ? 1 : FIRST_UNSHARED_ROUND;
}

STEP vector round_key(const struct gcm_state *state, unsigned int round)
{
	return vector_broadcast(state->round_keys[round]);
}

/** The counter block for @p pn and counter 1, with the first round key added, in every lane. */
STEP vector first_counter(const struct gcm_state *state, uint64_t pn)
{
	const __m128i to_nonce =
		_mm_setr_epi8(-1, -1, -1, -1, 7, 6, 5, 4, 3, 2, 1, 0, -1, -1, -1, -1);

	return vector_shuffle_bytes(vector_broadcast_64(pn), vector_broadcast(to_nonce)) ^
	       vector_broadcast(state->first_counter);
}

STEP vector shared_rounds(const struct gcm_state *state, vector counter)
{
	return vector_aes_round(vector_aes_round(counter, round_key(state, 1)),
				round_key(state, 2));
}

/** R(pn, 1), from which all of a frame's keystream starts. */
STEP vector frame_origin(const struct gcm_state *state, struct mode mode,
			 const struct macsec_frame *frame)
{
	const vector counter = first_counter(state, frame->pn);

	return mode.mixed_keys ? counter : shared_rounds(state, counter);
}

/** Prepares for up to @p count vectors of keystream. */
STEP void tabulate_offsets(const struct run *run, bool mixed_keys, size_t count)
{
	const struct gcm_state *state = run->state;
	vector *offsets = (vector *)run->offsets;
	const vector to_counter = vector_broadcast(_mm_set_epi32(0x00010203, -1, -1, -1));
	const vector one = vector_broadcast(_mm_cvtsi32_si128(1));
	const vector step = vector_broadcast(_mm_cvtsi32_si128(LANES));
	const vector first = first_counter(state, run->frames[0]->pn);
	const vector origin = shared_rounds(state, first);
	const vector nonce = first ^ vector_shuffle_bytes(one, to_counter);
	const vector key_1 = round_key(state, 1);
	const vector key_2 = round_key(state, 2) ^ origin;
	vector counters = vector_add_words(vector_broadcast(_mm_cvtsi32_si128(TAG_COUNTER)),
					   vector_lane_numbers());

	for (size_t i = 0; i < count; i++) {
		vector block = nonce ^ vector_shuffle_bytes(counters, to_counter);

		if (mixed_keys)
			offsets[i] = block ^ first;
		else
			offsets[i] = vector_aes_round(vector_aes_round(block, key_1), key_2);
		counters = vector_add_words(counters, step);
	}
}

/* The offsets would give the key away, and the scratch memory outlives it. */
STEP void wipe_offsets(const struct run *run, size_t count)
{
	vector *offsets = (vector *)run->offsets;
	/* Hidden from the compiler, whose memset() is slower at these sizes. */
	const vector zero = vector_in_register((vector){0});

	for (size_t i = 0; i < count; i += GROUP_VECTORS) {
		UNROLLED
		for (size_t j = 0; j < GROUP_VECTORS; j++)
			offsets[i + j] = zero;
	}
}

/** Starts @p count vectors of keystream. */
STEP void keystream_start(struct keystream *stream, const struct gcm_state *state, struct mode mode,
			  vector origin, const __m128i *offsets, unsigned int count)
{
	/* Otherwise the round keys are hoisted out of the caller's loop, only to be spilled. */
	__asm__ volatile("" : "+r"(state));
	stream->state = state;
	stream->mode = mode;
	stream->count = count;
	UNROLLED
	for (unsigned int i = 0; i < count; i++)
		stream->vectors[i] = vector_pin(origin ^ vector_load_blocks(offsets + i * LANES));
}

STEP void keystream_round(struct keystream *stream, unsigned int round, unsigned int i)
{
	if (i == 0)
		stream->key = vector_in_register(round_key(stream->state, round));
	stream->vectors[i] =
		vector_pin(round < stream->mode.rounds
				   ? vector_aes_round(stream->vectors[i], stream->key)
				   : vector_aes_last_round(stream->vectors[i], stream->key));
}

/** Runs share number @p share out of @p shares of the stream's AES instructions. */
STEP void keystream_run_share(struct keystream *stream, unsigned int share, unsigned int shares)
{
	const unsigned int count = stream->count, first = first_own_round(stream->mode);
	const unsigned int total = (stream->mode.rounds + 1 - first) * count;

	UNROLLED
	for (unsigned int n = total * share / shares; n < total * (share + 1) / shares; n++)
		keystream_round(stream, first + n / count, n % count);
}

STEP void keystream_run(struct keystream *stream)
{
	const unsigned int rounds = stream->mode.rounds + 1 - first_own_round(stream->mode);

	UNROLLED
	for (unsigned int round = 0; round < rounds; round++)
		keystream_run_share(stream, round, rounds);
}

/** Runs the AES that goes before a vector's multiplication number @p multiplication. */
STEP void keystream_advance(struct beside beside, unsigned int multiplication)
{
	if (beside.stream)
		keystream_run_share(beside.stream,
				    beside.vector * MULTIPLICATIONS_PER_VECTOR + multiplication,
				    beside.vectors * MULTIPLICATIONS_PER_VECTOR);
}

STEP struct beside alone(void)
{
	return (struct beside){NULL, 0, 1};
}

/**
 * Encrypts or decrypts @p span. A partial block may run over into the ICV.
 * @return The last vector of the result.
 */
STEP vector keystream_apply(const struct keystream *stream, struct span span)
{
	vector result = {0};

	UNROLLED
	for (unsigned int i = 0; i < span.vectors; i++) {
		uint8_t *at = span.data + i * VECTOR_BYTES;
		const size_t rest = span.bytes - i * VECTOR_BYTES;
		const bool whole = i + 1 < span.vectors || span.whole;

		if (LANES == 1 && i == 0 && span.has_aad)
			continue;
		result = whole ? vector_load(at) : vector_load_part(at, rest);
		if (i == 0 && span.has_aad)
			result = vector_xor_later_lanes(result, stream->vectors[i]);
		else
			result ^= stream->vectors[i];
		if (whole)
			vector_store(at, result);
		else
			vector_store_part(at, rest, result);
	}
	return result;
}

STEP __m128i load_icv(const uint8_t *icv)
{
	return _mm_loadu_si128((const void *)icv);
}

STEP void store_icv(uint8_t *icv, __m128i tag)
{
	_mm_storeu_si128((void *)icv, tag);
}

STEP uint32_t tags_differ(__m128i left, __m128i right)
{
	return !_mm_testz_si128(left ^ right, left ^ right);
}

#endif
