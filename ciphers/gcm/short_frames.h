/*
 * Encrypted frames of a few vectors. They come sorted by their number of vectors, so each size has
 * straight code, in which all of a frame's AES runs beside all of a frame's hash.
 *
 * Besides its text, a frame has one block to encrypt and three to hash. They take up idle lanes:
 *
 *                 the head                the body
 *     hashed:     AAD 1     lengths       AAD 2       text 1    text 2    ...
 *     encrypted:                          tag mask    text 1    text 2    ...
 *
 * So the body begins one block before the text, and a 60-byte frame's is just four blocks.
 */
#ifndef MACSEC_CIPHERS_GCM_SHORT_FRAMES_H
#define MACSEC_CIPHERS_GCM_SHORT_FRAMES_H

#include "ciphers/gcm/ghash.h"
#include "ciphers/gcm/keystream.h"

#define REVERSED 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0

/** What a run's short frames have in common: the size of their associated data. */
struct short_shape {
	size_t aad_bytes;
	const vector *first_order;
};

/** The first frame of a run decides which of the two sizes counts as short. */
STEP uint32_t short_aad_bytes(const struct macsec_frame *leader)
{
	return leader->aad_bytes == AAD_BYTES_WITHOUT_SCI ? AAD_BYTES_WITHOUT_SCI
							  : AAD_BYTES_WITH_SCI;
}

STEP struct short_shape short_shape(const struct macsec_frame *leader)
{
	/* The body's first block ends with the associated data, and so repeats some of the head. */
	static const _Alignas(64) int8_t orders[2][64] = {
		{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 15, 14, 13, 12, REVERSED, REVERSED,
		 REVERSED},
		{-1, -1, -1, -1, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, REVERSED, REVERSED,
		 REVERSED},
	};
	const size_t aad_bytes = short_aad_bytes(leader);

	return (struct short_shape){aad_bytes,
				    (const vector *)orders[aad_bytes == AAD_BYTES_WITH_SCI]};
}

STEP struct span body_of(const struct macsec_frame *frame, struct short_shape shape,
			 unsigned int vectors)
{
	struct span body = span_of(frame->data + shape.aad_bytes - BLOCK_BYTES,
				   BLOCK_BYTES + frame->text_bytes, vectors);

	body.has_aad = true;
	body.first_order = shape.first_order;
	return body;
}

/** Reversed, as GHASH wants it. */
STEP vector head_of(const struct macsec_frame *frame, struct short_shape shape)
{
	return vector_of_blocks(
		_mm_shuffle_epi8(_mm_loadu_si128((const void *)frame->data), reversed_byte_order()),
		length_block(shape.aad_bytes, frame->text_bytes));
}

/** Hashes a frame's head and @p span, which begins its body, and meanwhile computes @p stream. */
STEP struct ghash hash_from_head(vector head, size_t body_blocks, struct span span,
				 struct keystream *stream)
{
	const struct gcm_state *state = stream->state;
	struct ghash hash = ghash_start_short(state, stream->mode, body_blocks + 1);
	const vector factors = vector_of_blocks(hash.power[-1], state->powers[POWERS - 1]);

	hash.sum = product(head, factors, fold_halves(factors));
	ghash_add_span(&hash, span, (struct beside){stream, 0, span.vectors});
	return hash;
}

/** What a tag holds besides the hash: the mask, and the lengths if the head had no room. */
STEP __m128i tag_addend(const struct keystream *stream, struct span body, struct short_shape shape)
{
	const __m128i mask = vector_first_lane(stream->vectors[0]);
#if VECTOR_BITS == 128
	const size_t bytes = body.bytes - BLOCK_BYTES;
	const bool has_sci = shape.aad_bytes == AAD_BYTES_WITH_SCI;

	return mask ^ stream->state->whole_blocks_term[has_sci][bytes / BLOCK_BYTES] ^
	       stream->state->odd_bytes_term[bytes % BLOCK_BYTES];
#else
	(void)body;
	(void)shape;
	return mask;
#endif
}

STEP void start_short(struct keystream *stream, const struct run *run, struct mode mode,
		      size_t index, unsigned int vectors)
{
	const struct gcm_state *state = state_of(run, mode, index);

	keystream_start(stream, state, mode, frame_origin(state, mode, run->frames[index]),
			run->offsets, vectors);
}

/** A frame can be hashed only once it is encrypted, so its hash runs beside the next one's AES. */
STEP void seal_short(const struct run *run, struct short_shape shape, struct mode mode,
		     size_t index, unsigned int vectors)
{
	struct keystream stream = NEW_KEYSTREAM;
	size_t next = index;

	start_short(&stream, run, mode, next, vectors);
	keystream_run(&stream);
	do {
		const struct span body = body_of(run->frames[next], shape, vectors);
		const vector head = vector_pin(head_of(run->frames[next], shape));
		const __m128i addend = tag_addend(&stream, body, shape);

		/* The last frame gets its keystream twice: that is cheaper than more code. */
		index = run->next[index];
		if (index != NO_FRAME)
			next = index;

		const vector last = keystream_apply(&stream, body);

		start_short(&stream, run, mode, next, vectors);

		struct ghash hash =
			hash_from_head(head, span_blocks(body), as_written(body, &last), &stream);

		store_icv(body.data + body.bytes, ghash_result(&hash) ^ addend);
	} while (index != NO_FRAME);
}

/** A frame's hash, not yet reduced, and what it should come to. All zeros pass. */
struct check {
	struct ghash hash;
	__m128i wanted;
	size_t index;
};

STEP uint32_t check_failure(const struct check *check)
{
	uint32_t failure = tags_differ(ghash_result(&check->hash), check->wanted) << check->index;

	__asm__ volatile("" : : "r"(failure)); /* As vector_pin(). */
	return failure;
}

/** A reduction is a chain that leaves the CPU idle, so it runs beside the next frame's AES. */
STEP uint32_t open_short(const struct run *run, struct short_shape shape, struct mode mode,
			 size_t index, unsigned int vectors)
{
	struct check previous = {0};
	uint32_t failed = 0;

	for (; index != NO_FRAME; index = run->next[index]) {
		const struct span body = body_of(run->frames[index], shape, vectors);
		struct keystream stream = NEW_KEYSTREAM;

		fetch_next_state(run, mode, index, vectors);
		start_short(&stream, run, mode, index, vectors);
		failed |= check_failure(&previous);

		struct ghash hash = hash_from_head(head_of(run->frames[index], shape),
						   span_blocks(body), body, &stream);

		previous = (struct check){
			hash, load_icv(body.data + body.bytes) ^ tag_addend(&stream, body, shape),
			index};
		keystream_apply(&stream, body);
	}
	return failed | check_failure(&previous);
}

#endif
