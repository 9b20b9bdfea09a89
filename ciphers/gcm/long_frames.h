/*
 * Frames of any shape, one at a time. The text is whole groups, then an edge of a few vectors.
 * The AES of each group runs beside the hash of a group. A loop over the widths that an edge may
 * have gives each of them straight code; leaving it early would stop the compiler from doing that.
 */
#ifndef MACSEC_CIPHERS_GCM_LONG_FRAMES_H
#define MACSEC_CIPHERS_GCM_LONG_FRAMES_H

#include "ciphers/gcm/short_frames.h"

/** The text that is still to be done. */
struct cursor {
	vector origin;
	uint8_t *text;
	size_t bytes;
	const __m128i *offsets;
	struct mode mode;
};

STEP void hash_span(struct ghash *hash, struct span span)
{
	ghash_make_room(hash, span_blocks(span));
	ghash_add_span(hash, span, alone());
}

STEP void hash_aad(struct ghash *hash, uint8_t *data, size_t bytes)
{
	for (; bytes > GROUP_BYTES; data += GROUP_BYTES, bytes -= GROUP_BYTES)
		hash_span(hash, group_at(data));
	UNROLLED
	for (unsigned int vectors = 1; vectors <= GROUP_VECTORS; vectors++) {
		if (vectors == vectors_in(bytes))
			hash_span(hash, span_of(data, bytes, vectors));
	}
}

/** Computes the next @p vectors of keystream, and meanwhile hashes @p hashed. */
STEP void stitch(struct keystream *stream, const struct cursor *cursor, unsigned int vectors,
		 struct ghash *hash, struct span hashed)
{
	ghash_make_room(hash, span_blocks(hashed));
	keystream_start(stream, hash->state, cursor->mode, cursor->origin, cursor->offsets,
			vectors);
	ghash_add_span(hash, hashed, (struct beside){stream, 0, hashed.vectors});
}

/** Encrypts or decrypts one group, and moves past it. */
STEP void apply_group(const struct keystream *stream, struct cursor *cursor)
{
	keystream_apply(stream, group_at(cursor->text));
	cursor->text += GROUP_BYTES;
	cursor->bytes -= GROUP_BYTES;
	cursor->offsets += GROUP_BLOCKS;
	/* Loading the result again is cheaper than the spills by which a compiler would keep it. */
	__asm__("" : "+r"(cursor->text));
}

/** A group can be hashed only once it is encrypted, so its hash runs beside the next one's AES. */
STEP void seal_text(struct ghash *hash, struct cursor cursor)
{
	const bool has_group = cursor.bytes > GROUP_BYTES;
	struct keystream stream = NEW_KEYSTREAM;

	keystream_start(&stream, hash->state, cursor.mode, cursor.origin, cursor.offsets,
			GROUP_VECTORS);
	keystream_run(&stream);
	if (has_group)
		apply_group(&stream, &cursor);
	while (cursor.bytes > GROUP_BYTES) {
		stitch(&stream, &cursor, GROUP_VECTORS, hash, group_at(cursor.text - GROUP_BYTES));
		apply_group(&stream, &cursor);
	}
	UNROLLED
	for (unsigned int vectors = 1; vectors <= GROUP_VECTORS; vectors++) {
		const struct span edge = span_of(cursor.text, cursor.bytes, vectors);

		if (vectors != vectors_in(edge.bytes))
			continue;
		if (has_group)
			stitch(&stream, &cursor, vectors, hash,
			       group_at(cursor.text - GROUP_BYTES));

		const vector last = keystream_apply(&stream, edge);

		hash_span(hash, as_written(edge, &last));
	}
}

/** The edge is as wide as may be, since one of a vector or two leaves the CPU waiting for it. */
STEP void open_text(struct ghash *hash, struct cursor cursor)
{
	struct keystream stream = NEW_KEYSTREAM;

	while (cursor.bytes > SHORT_VECTORS * VECTOR_BYTES) {
		stitch(&stream, &cursor, GROUP_VECTORS, hash, group_at(cursor.text));
		apply_group(&stream, &cursor);
	}
	UNROLLED
	for (unsigned int vectors = 1; vectors <= SHORT_VECTORS; vectors++) {
		const struct span edge = span_of(cursor.text, cursor.bytes, vectors);

		if (vectors != vectors_in(edge.bytes))
			continue;
		stitch(&stream, &cursor, vectors, hash, edge);
		keystream_apply(&stream, edge);
	}
}

STEP __m128i tag_mask(const struct gcm_state *state, struct mode mode, vector origin)
{
	struct keystream stream = NEW_KEYSTREAM;

	keystream_start(&stream, state, mode, origin, (const __m128i *)&(vector){0}, 1);
	keystream_run(&stream);
	return vector_first_lane(stream.vectors[0]);
}

/** Whether a frame can begin as a short one does, saving a vector of AES and one of hash. */
STEP bool can_begin_short(const struct macsec_frame *frame, struct short_shape shape,
			  struct mode mode)
{
	/* The head holds the lengths, whose factor would not survive a lap. */
	return LANES > 1 && !mode.sealing && frame->aad_bytes == shape.aad_bytes &&
	       frame->text_bytes >= GROUP_BYTES && blocks_in(frame->text_bytes) + 3 <= POWERS;
}

/** Opens the first group of the frame's body. @return The tag's mask. */
STEP __m128i begin_short(struct ghash *hash, struct cursor *cursor,
			 const struct macsec_frame *frame, struct short_shape shape)
{
	struct span group = body_of(frame, shape, GROUP_VECTORS);
	const size_t body_blocks = blocks_in(group.bytes);
	struct keystream stream = NEW_KEYSTREAM;

	group.bytes = GROUP_BYTES;
	group.whole = true;
	keystream_start(&stream, hash->state, cursor->mode, cursor->origin, cursor->offsets - 1,
			GROUP_VECTORS);
	*hash = hash_from_head(head_of(frame, shape), body_blocks, group, &stream);
	keystream_apply(&stream, group);
	cursor->text += GROUP_BYTES - BLOCK_BYTES;
	cursor->bytes -= GROUP_BYTES - BLOCK_BYTES;
	cursor->offsets += GROUP_BLOCKS - 1;
	return vector_first_lane(stream.vectors[0]);
}

/** Encrypts or decrypts the text of a frame, and returns the tag that it should have. */
STEP __m128i crypt_long(const struct run *run, struct short_shape shape, struct mode mode,
			size_t index)
{
	const struct gcm_state *state = state_of(run, mode, index);
	const struct macsec_frame *frame = run->frames[index];
	const size_t aad_bytes = frame->aad_bytes, text_bytes = frame->text_bytes;
	const bool begins_short = can_begin_short(frame, shape, mode);
	struct cursor cursor = {frame_origin(state, mode, frame), frame_text(frame), text_bytes,
				run->offsets + 1, mode};
	struct ghash hash =
		ghash_start(state, mode, blocks_in(aad_bytes) + blocks_in(text_bytes) + 1);
	__m128i mask;

	if (begins_short) {
		mask = begin_short(&hash, &cursor, frame, shape);
	} else {
		mask = tag_mask(state, mode, cursor.origin);
		hash_aad(&hash, frame->data, aad_bytes);
	}
	if (cursor.bytes && mode.sealing)
		seal_text(&hash, cursor);
	else if (cursor.bytes)
		open_text(&hash, cursor);
	if (!begins_short) {
		ghash_make_room(&hash, 1);
		ghash_add(&hash, vector_from_block(length_block(aad_bytes, text_bytes)), alone());
	}
	return ghash_result(&hash) ^ mask;
}

STEP void seal_long(const struct run *run, struct short_shape shape, struct mode mode, size_t index)
{
	for (; index != NO_FRAME; index = run->next[index])
		store_icv(frame_icv(run->frames[index]), crypt_long(run, shape, mode, index));
}

STEP uint32_t open_long(const struct run *run, struct short_shape shape, struct mode mode,
			size_t index)
{
	uint32_t failed = 0;

	for (; index != NO_FRAME; index = run->next[index]) {
		const __m128i icv = load_icv(frame_icv(run->frames[index]));

		fetch_next_state(run, mode, index, vectors_in(run->frames[index]->text_bytes));
		failed |= tags_differ(crypt_long(run, shape, mode, index), icv) << index;
	}
	return failed;
}

#endif
