/*
 * The loop that AEGIS and MORUS share. Both keep a state that yields a block of keystream and then
 * absorbs a block of plaintext. The associated data and the text are each padded with zeros to
 * whole blocks.
 *
 * A vector is PIECES pieces of 16 bytes. With FRAMES 1 they are consecutive bytes of a frame. With
 * FRAMES 2 they alternate between two frames, which run in step.
 *
 * Define these before including this file, then put STREAM_AEAD_KERNEL in a macsec_kernel:
 *
 *   vector             with vector_xor, _and, _gather and _store_piece; for one frame also _load
 *                      and _store, and for two _splice
 *   BLOCK_VECTORS      the size of a block
 *   struct cipher_key  filled once by cipher_expand
 *   struct cipher      the state, row[ROWS], with cipher_start, _keystream, _absorb and _finish;
 *                      cipher_absorb is told whether its block had to wait for the keystream
 */
#ifndef MACSEC_CIPHERS_STREAM_AEAD_H
#define MACSEC_CIPHERS_STREAM_AEAD_H

#include "ciphers/kernel.h"
#include "ciphers/longest_first.h"
#include "ciphers/unrolled.h"

enum {
	PIECE_BYTES = 16,
	/* One frame's share of a vector, and of a block. */
	VECTOR_BYTES = PIECES / FRAMES * PIECE_BYTES,
	BLOCK_BYTES = BLOCK_VECTORS * VECTOR_BYTES,
};

enum work {
	ABSORB,
	ENCRYPT,
	DECRYPT,
};

/* The frames that a step works on: always a constant, so the other's share compiles to nothing. */
enum party {
	FIRST = 1,
	SECOND = 2,
	EVERY = (1 << FRAMES) - 1,
};

/* What is left of each frame's associated data, or of its text. */
struct field {
	uint8_t *at[FRAMES];
	size_t bytes[FRAMES];
};

STEP bool takes_part(enum party party, unsigned int frame)
{
	return party >> frame & 1;
}

/* The frame that a piece is read from. An idle piece copies the busy one, and is never stored. */
STEP unsigned int frame_of_piece(enum party party, unsigned int piece)
{
	return (party == EVERY ? piece : party == SECOND) % FRAMES;
}

STEP size_t offset_of_piece(unsigned int index, unsigned int piece)
{
	return index * VECTOR_BYTES + piece / FRAMES * PIECE_BYTES;
}

STEP vector gather(uint8_t *const at[PIECES])
{
	return vector_gather((const uint8_t *const *)at);
}

STEP void scatter(uint8_t *const at[PIECES], vector value, enum party party)
{
	UNROLLED
	for (unsigned int piece = 0; piece < PIECES; piece++)
		if (takes_part(party, piece % FRAMES))
			vector_store_piece(at[piece], value, piece);
}

/* The pieces of a whole block are adjacent if they are one frame's, and then move as one. */
#if FRAMES == 1
#define gather_whole(at) vector_load((at)[0])
#define scatter_whole(at, value, party) vector_store((at)[0], value)
#else
#define gather_whole gather
#define scatter_whole scatter
#endif

STEP void whole_block(struct cipher *cipher, const struct field *field, size_t offset,
		      enum work work, enum party party)
{
	vector keystream[BLOCK_VECTORS];
	vector plain[BLOCK_VECTORS];

	cipher_keystream(cipher, keystream);
	UNROLLED
	for (unsigned int i = 0; i < BLOCK_VECTORS; i++) {
		uint8_t *at[PIECES];

		UNROLLED
		for (unsigned int piece = 0; piece < PIECES; piece++)
			at[piece] = field->at[frame_of_piece(party, piece)] + offset +
				    offset_of_piece(i, piece);

		vector input = gather_whole(at);
		vector output = vector_xor(input, keystream[i]);

		if (work != ABSORB)
			scatter_whole(at, output, party);
		plain[i] = work == DECRYPT ? output : input;
	}
	cipher_absorb(cipher, plain, work == DECRYPT);
}

/* Takes @p bytes, a whole number of blocks, off the front of the field. */
STEP void whole_blocks(struct cipher *cipher, struct field *field, size_t bytes, enum work work,
		       enum party party)
{
	for (size_t offset = 0; offset < bytes; offset += BLOCK_BYTES)
		whole_block(cipher, field, offset, work, party);
	UNROLLED
	for (unsigned int frame = 0; frame < FRAMES; frame++) {
		if (takes_part(party, frame)) {
			field->at[frame] += bytes;
			field->bytes[frame] -= bytes;
		}
	}
}

/* Points at a mask that keeps those bytes of the piece at @p offset that lie before @p end. */
STEP const uint8_t *mask_for_piece(size_t offset, size_t end)
{
	static const uint64_t ones_then_zeros[16] = {~0UL, ~0UL, ~0UL, ~0UL,
						     ~0UL, ~0UL, ~0UL, ~0UL};

	return (const uint8_t *)&ones_then_zeros[8] + offset - end;
}

/*
 * The last 1 to BLOCK_BYTES bytes of a field. At least the 16 bytes of the ICV follow any field, so
 * a piece that starts no later than the field's end stays inside the frame. Later pieces are moved
 * back to that end. Bytes past it are masked out of the state. Opening writes them back as they
 * were; sealing spoils them, and writes the ICV there later.
 */
STEP void last_block(struct cipher *cipher, const struct field *field, enum work work,
		     enum party party)
{
	uint8_t *at[BLOCK_VECTORS][PIECES];
	vector keystream[BLOCK_VECTORS];
	vector output[BLOCK_VECTORS];
	vector plain[BLOCK_VECTORS];

	cipher_keystream(cipher, keystream);
	UNROLLED
	for (unsigned int i = 0; i < BLOCK_VECTORS; i++) {
		const uint8_t *masks[PIECES];

		UNROLLED
		for (unsigned int piece = 0; piece < PIECES; piece++) {
			unsigned int frame = frame_of_piece(party, piece);
			size_t offset = offset_of_piece(i, piece);
			size_t end = field->bytes[frame];

			at[i][piece] = field->at[frame] + (offset < end ? offset : end);
			masks[piece] = mask_for_piece(offset, end);
		}

		vector mask = vector_gather(masks);
		vector input = gather(at[i]);

		output[i] = vector_xor(input, work == DECRYPT ? vector_and(keystream[i], mask)
							      : keystream[i]);
		plain[i] = vector_and(work == DECRYPT ? output[i] : input, mask);
	}
	UNROLLED
	for (unsigned int i = 0; i < BLOCK_VECTORS; i++)
		if (work != ABSORB)
			scatter(at[i], output[i], party);
	cipher_absorb(cipher, plain, work == DECRYPT);
}

STEP size_t before_last_block(size_t bytes)
{
	return (bytes - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

#if FRAMES == 2
/* Takes one frame to its last block, while the other's state stands still. */
STEP void catch_up(struct cipher *cipher, struct field *field, enum work work, enum party party)
{
	vector before[ROWS];
	size_t bytes = field->bytes[party == SECOND];

	/* The hint keeps the spills that this needs away from frames of equal length. */
	if (__builtin_expect(bytes <= BLOCK_BYTES, true))
		return;
	UNROLLED
	for (unsigned int i = 0; i < ROWS; i++)
		before[i] = cipher->row[i];
	whole_blocks(cipher, field, before_last_block(bytes), work, party);
	UNROLLED
	for (unsigned int i = 0; i < ROWS; i++)
		cipher->row[i] = party == FIRST ? vector_splice(cipher->row[i], before[i])
						: vector_splice(before[i], cipher->row[i]);
}
#endif

/* Works through a field that is not empty: in step as far as the shorter frame goes. */
STEP void whole_field(struct cipher *cipher, struct field *field, enum work work, enum party party)
{
	size_t first = field->bytes[0];
	size_t second = field->bytes[FRAMES - 1];

	whole_blocks(cipher, field, before_last_block(first < second ? first : second), work,
		     party);
#if FRAMES == 2
	if (party == EVERY) {
		catch_up(cipher, field, work, FIRST);
		catch_up(cipher, field, work, SECOND);
	}
#endif
	last_block(cipher, field, work, party);
}

/* Seals or opens FRAMES frames, of which all or none have text. Returns a bit for each failure. */
STEP uint32_t whole_frames(const struct cipher_key *key, struct macsec_frame *const frames[FRAMES],
			   enum work work, enum party party)
{
	struct cipher cipher;
	struct field aad;
	struct field text;
	uint64_t pn[FRAMES];
	uint64_t bits[FRAMES][2];
	uint32_t failed = 0;

	UNROLLED
	for (unsigned int i = 0; i < FRAMES; i++)
		pn[i] = frames[i]->pn;
	cipher_start(&cipher, key, pn);

	UNROLLED
	for (unsigned int i = 0; i < FRAMES; i++) {
		aad.at[i] = frames[i]->data;
		aad.bytes[i] = frames[i]->aad_bytes;
	}
	whole_field(&cipher, &aad, ABSORB, party);

	UNROLLED
	for (unsigned int i = 0; i < FRAMES; i++) {
		text.at[i] = frame_text(frames[i]);
		text.bytes[i] = frames[i]->text_bytes;
	}
	if (text.bytes[0] > 0)
		whole_field(&cipher, &text, work, party);

	UNROLLED
	for (unsigned int i = 0; i < FRAMES; i++) {
		bits[i][0] = UINT64_C(8) * frames[i]->aad_bytes;
		bits[i][1] = UINT64_C(8) * frames[i]->text_bytes;
	}
	vector tags = cipher_finish(&cipher, bits);

	UNROLLED
	for (unsigned int i = 0; i < FRAMES; i++) {
		uint8_t *icv = text.at[i] + text.bytes[i];
		uint8_t tag[MACSEC_ICV_BYTES];

		if (!takes_part(party, i))
			continue;
		vector_store_piece(work == ENCRYPT ? icv : tag, tags, i);
		if (work == DECRYPT)
			failed |= icv_differs(tag, icv) << i;
	}
	return failed;
}

STEP bool same_length(const struct macsec_frame *first, const struct macsec_frame *second)
{
	return first->aad_bytes == second->aad_bytes && first->text_bytes == second->text_bytes;
}

/*
 * Runs frames two at a time, and clears their bits in @p waiting. Neighbours are paired for as long
 * as their lengths match. What remains then is sorted by length.
 */
STEP uint32_t in_pairs(const struct cipher_key *key, struct macsec_frame *const frames[],
		       unsigned int count, uint32_t *waiting, enum work work)
{
	uint8_t order[MACSEC_BURST_MAX];
	unsigned int sorted_from = 0;
	bool sorted = false;
	uint32_t failed = 0;

	for (unsigned int i = 0; i + 1 < count; i += 2) {
		if (!sorted && i + 2 < count && !same_length(frames[i], frames[i + 1])) {
			longest_first(order, frames + i, count - i);
			sorted_from = i;
			sorted = true;
		}

		unsigned int first = sorted ? sorted_from + order[i - sorted_from] : i;
		unsigned int second = sorted ? sorted_from + order[i + 1 - sorted_from] : i + 1;
		struct macsec_frame *pair[] = {frames[first], frames[second]};

		if (!pair[0]->text_bytes != !pair[1]->text_bytes)
			continue;

		uint32_t bits = whole_frames(key, pair, work, EVERY);

		failed |= (bits & 1) << first | (bits >> 1) << second;
		*waiting &= ~(UINT32_C(1) << first | UINT32_C(1) << second);
	}
	return failed;
}

STEP uint32_t whole_burst(const struct cipher_key *key, struct macsec_frame *const frames[],
			  unsigned int count, enum work work)
{
	uint32_t waiting = UINT32_MAX >> (MACSEC_BURST_MAX - count);
	uint32_t failed = FRAMES == 2 ? in_pairs(key, frames, count, &waiting, work) : 0;

	for (; waiting; waiting &= waiting - 1) {
		unsigned int i = __builtin_ctz(waiting);
		struct macsec_frame *alone[] = {frames[i], frames[i]};

		failed |= whole_frames(key, alone, work, FIRST) << i;
	}
	return failed;
}

/*
 * Where two frames share a register, a lone one would waste half of it and still pay for joining
 * the halves. Such a kernel names a narrower one as LONE_KERNEL, and carries its state too.
 */
struct stream_state {
	struct cipher_key key;
#ifdef LONE_KERNEL
	_Alignas(KERNEL_ALIGNMENT) uint8_t lone[sizeof(struct cipher_key)];
#endif
};

static bool stream_expand(void *state, const struct kernel_secret *secret)
{
	struct stream_state *stream = state;

#ifdef LONE_KERNEL
	if (LONE_KERNEL.state_bytes > sizeof(stream->lone) ||
	    !LONE_KERNEL.expand(stream->lone, secret))
		return false;
#endif
	cipher_expand(&stream->key, secret);
	/* cipher_start() takes the PN for the second 64-bit word of the nonce. */
	return secret->pn_offset == sizeof(uint64_t);
}

STEP uint32_t stream_burst(const struct stream_state *stream, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch, enum work work)
{
#ifdef LONE_KERNEL
	if (count == 1)
		return (work == ENCRYPT ? LONE_KERNEL.seal : LONE_KERNEL.open)(stream->lone, frames,
									       1, scratch);
#endif
	(void)scratch;
	return whole_burst(&stream->key, frames, count, work);
}

static uint32_t stream_seal(const void *state, struct macsec_frame *const frames[],
			    unsigned int count, struct macsec_scratch *scratch)
{
	return stream_burst(state, frames, count, scratch, ENCRYPT);
}

static uint32_t stream_open(const void *state, struct macsec_frame *const frames[],
			    unsigned int count, struct macsec_scratch *scratch)
{
	return stream_burst(state, frames, count, scratch, DECRYPT);
}

#define STREAM_AEAD_KERNEL                                                                         \
	.state_bytes = sizeof(struct stream_state), .expand = stream_expand, .seal = stream_seal,  \
	.open = stream_open

#endif
