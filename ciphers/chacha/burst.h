/*
 * ChaCha20-Poly1305 over a burst, for any vector width.
 *
 * The keystream of the whole burst is one row of slots, a 64-byte block in each. A frame owns the
 * slot for its Poly1305 key and then one for each block of its text. A pass computes the next LANES
 * slots, whichever frames own them, so lanes stay full at any mix of lengths.
 *
 * Applying a pass's keystream also queues Poly1305's input, padded and in order. The next pass
 * absorbs that queue between its rounds, on integer units that would otherwise idle.
 *
 * The including file supplies the types `vector` and `signed_vector` (32-bit lanes) and `wide`
 * (64-bit lanes), LANE_NUMBERS, BLOCKS_PER_DOUBLE_ROUND, rotate_left(), rotate_rows(), transpose(),
 * select_lanes(), multiply_low_halves() and load_block_halves().
 */
#ifndef MACSEC_CIPHERS_CHACHA_BURST_H
#define MACSEC_CIPHERS_CHACHA_BURST_H

#include "ciphers/chacha/poly1305_wide.h"
#include "ciphers/chacha/rounds.h"
#include "ciphers/chacha/rows.h"

enum {
	/* From here up, poly1305_wide() repays its setup. */
	LONG_AAD_BYTES = 384,
	/* A slot queues at most its frame's short associated data and the lengths. */
	QUEUE_BYTES = LANES * (LONG_AAD_BYTES + POLY1305_BLOCK_BYTES),
};

typedef uint64_t poly_block __attribute__((vector_size(16), aligned(1), may_alias));
typedef vector unaligned_vector __attribute__((aligned(1), may_alias));

/** One frame's progress. */
struct job {
	struct poly1305_key key;
	struct poly1305_sum sum;
	const uint8_t *queue_end; /**< Where this frame's share of the queue ends. */
	const struct macsec_frame *frame;
	uint32_t salted_pn[2];
	int32_t first_slot;
	int32_t end_slot;
};

struct workspace {
	vector input[CHACHA_WORDS];
	vector keystream[CHACHA_WORDS];
	vector parked;
	struct multiplier powers[2];
	uint8_t queue[QUEUE_BYTES];
	struct job jobs[MACSEC_BURST_MAX + 1]; /**< A job that owns no slot ends the list. */
};

_Static_assert(sizeof(struct workspace) <= KERNEL_SCRATCH_BYTES, "the workspace fits the scratch");

/** The blocks that Poly1305 has yet to absorb. The first belongs to `job`, whose sum is here. */
struct backlog {
	struct job *job;
	struct poly1305_sum sum;
	const uint8_t *next;
	const uint8_t *end;
};

/** @return The number of slots. */
STEP int32_t assign_slots(struct job *jobs, const struct chacha_key *key,
			  struct macsec_frame *const frames[], unsigned int count)
{
	uint64_t salt = load_le64(key->nonce + CHACHA_PN_OFFSET);
	int32_t slots = 0;

	for (unsigned int i = 0; i < count; i++) {
		const struct macsec_frame *frame = frames[i];

		jobs[i].frame = frame;
		store_le64((uint8_t *)jobs[i].salted_pn, salt ^ __builtin_bswap64(frame->pn));
		jobs[i].first_slot = slots;
		slots += 1 + (frame->text_bytes + CHACHA_BLOCK_BYTES - 1) / CHACHA_BLOCK_BYTES;
		jobs[i].end_slot = slots;
	}
	jobs[0].sum = (struct poly1305_sum){0}; /* The first pass carries it through unused. */
	jobs[count].first_slot = INT32_MAX;
	return slots;
}

/* Gives each lane the block counter and nonce of its slot. @p job owns the first, @p slot. */
STEP void fill_lanes(vector input[CHACHA_WORDS], const struct job *job, int32_t slot)
{
	vector slots = broadcast(slot) + LANE_NUMBERS;
	vector counter = slots - job->first_slot;
	vector pn[2] = {broadcast(job->salted_pn[0]), broadcast(job->salted_pn[1])};

	for (job++; job->first_slot < slot + LANES; job++) {
		vector own_counter = slots - job->first_slot;
		vector earlier = (vector)((signed_vector)own_counter < 0);

		counter = select_lanes(earlier, counter, own_counter);
		pn[0] = select_lanes(earlier, pn[0], broadcast(job->salted_pn[0]));
		pn[1] = select_lanes(earlier, pn[1], broadcast(job->salted_pn[1]));
	}
	input[WORD_COUNTER] = counter;
	input[WORD_PN] = pn[0];
	input[WORD_PN + 1] = pn[1];
}

/* One step finds the next job, since only the last job of a pass can have queued nothing. */
STEP void absorb_next_block(struct backlog *backlog)
{
	if (__builtin_expect(backlog->next == backlog->job->queue_end, false)) {
		backlog->job->sum = backlog->sum;
		backlog->job++;
		backlog->sum = backlog->job->sum;
	}
	/* Or the compiler copies the key to the stack, as it lacks the registers to hold it. */
	__asm__("" : "+r"(backlog->job));
	poly1305_absorb(&backlog->sum, &backlog->job->key, backlog->next);
	backlog->next += POLY1305_BLOCK_BYTES;
}

STEP void absorb_rest(struct backlog *backlog)
{
	while (backlog->next != backlog->end)
		absorb_next_block(backlog);
	backlog->job->sum = backlog->sum;
}

STEP void double_round(struct rounds *rounds, struct backlog *backlog, int blocks)
{
	UNROLLED
	for (int step = 0; step < 2 * STEPS; step++) {
		/* Blocks go before the even steps, from the last back, and then the odd ones. */
		if ((step % 2 + 1) * STEPS - step / 2 <= blocks)
			absorb_next_block(backlog);
		quarter_round_step(rounds, step / STEPS, step % STEPS);
	}
}

/* Computes the keystream for work->input, and empties the queue, which starts with @p job. */
static __attribute__((noinline)) void run_pass(struct workspace *work, struct job *job,
					       const uint8_t *queue_end)
{
	struct backlog backlog = {job, job->sum, work->queue, queue_end};
	struct rounds rounds = {.parked = &work->parked};
	size_t stitched = (size_t)(queue_end - work->queue) /
			  (BLOCKS_PER_DOUBLE_ROUND * POLY1305_BLOCK_BYTES);

	if (stitched > DOUBLE_ROUNDS)
		stitched = DOUBLE_ROUNDS;
	start_rounds(&rounds, work->input);
	for (size_t i = stitched; i > 0; i--)
		double_round(&rounds, &backlog, BLOCKS_PER_DOUBLE_ROUND);
	for (size_t i = stitched; i < DOUBLE_ROUNDS; i++)
		double_round(&rounds, &backlog, 0);
	absorb_rest(&backlog);
	finish_rounds(&rounds, work->input, work->keystream);
}

/* Of a block with @p bytes left in the message, keeps those. The ICV makes all 16 readable. */
STEP poly_block padding_mask(size_t bytes)
{
	return *(const poly_block *)leading_bytes_mask(
		bytes < POLY1305_BLOCK_BYTES ? bytes : POLY1305_BLOCK_BYTES);
}

/* This and the next two return the new end of the queue. */
STEP uint8_t *start_frame(struct workspace *work, struct job *job, const uint8_t *one_time_key,
			  uint8_t *queue)
{
	const uint8_t *aad = job->frame->data;
	size_t bytes = job->frame->aad_bytes;

	poly1305_set_key(&job->key, one_time_key);
	job->sum = (struct poly1305_sum){0};
	if (bytes >= LONG_AAD_BYTES) {
		size_t bulk = bytes - bytes % WIDE_STRIDE;

		job->sum = poly1305_wide(&job->key, aad, bulk, work->powers);
		aad += bulk;
		bytes -= bulk;
	}
	for (; bytes > POLY1305_BLOCK_BYTES; bytes -= POLY1305_BLOCK_BYTES) {
		*(poly_block *)queue = *(const poly_block *)aad;
		queue += POLY1305_BLOCK_BYTES;
		aad += POLY1305_BLOCK_BYTES;
	}
	*(poly_block *)queue = *(const poly_block *)aad & padding_mask(bytes);
	return bytes ? queue + POLY1305_BLOCK_BYTES : queue;
}

STEP uint8_t *crypt_text(uint8_t *text, size_t bytes, const uint8_t *keystream, uint8_t *queue,
			 bool sealing)
{
	size_t done = 0;

	for (; done + sizeof(vector) <= bytes; done += sizeof(vector)) {
		vector input = *(unaligned_vector *)(text + done);
		vector output = input ^ *(const vector *)(keystream + done);

		*(unaligned_vector *)(text + done) = output;
		*(unaligned_vector *)(queue + done) = sealing ? output : input;
	}
	for (; done < bytes; done += POLY1305_BLOCK_BYTES) {
		poly_block mask = padding_mask(bytes - done);
		poly_block input = *(poly_block *)(text + done);
		poly_block output = input ^ (*(const poly_block *)(keystream + done) & mask);

		*(poly_block *)(text + done) = output;
		*(poly_block *)(queue + done) = (sealing ? output : input) & mask;
	}
	return queue + done;
}

/* Uses those slots of the pass that @p job owns. The pass began at @p slot. */
STEP uint8_t *apply_keystream(struct workspace *work, struct job *job, int32_t slot, uint8_t *queue,
			      bool sealing)
{
	const uint8_t *keystream = (const uint8_t *)work->keystream;
	const struct macsec_frame frame = *job->frame;
	ptrdiff_t key_lane = job->first_slot - slot;
	/* The offset in the text at which this pass's keystream runs out. */
	size_t pass_end = (LANES - 1 - key_lane) * CHACHA_BLOCK_BYTES;
	size_t from = 0;

	if (key_lane >= 0) {
		queue = start_frame(work, job, keystream + key_lane * CHACHA_BLOCK_BYTES, queue);
		keystream += (key_lane + 1) * CHACHA_BLOCK_BYTES;
	} else {
		from = pass_end - sizeof(work->keystream);
	}
	if (pass_end < frame.text_bytes)
		return crypt_text(frame_text(&frame) + from, pass_end - from, keystream, queue,
				  sealing);
	queue = crypt_text(frame_text(&frame) + from, frame.text_bytes - from, keystream, queue,
			   sealing);
	store_le64(queue, frame.aad_bytes);
	store_le64(queue + 8, frame.text_bytes);
	return queue + POLY1305_BLOCK_BYTES;
}

/* Leaves each frame's Poly1305 sum in its job. */
STEP void crypt_burst(struct workspace *work, const struct chacha_key *key,
		      struct macsec_frame *const frames[], unsigned int count, bool sealing)
{
	int32_t slots = assign_slots(work->jobs, key, frames, count);
	struct job *first_queued = work->jobs;
	struct job *job = work->jobs;
	uint8_t *queue = work->queue;

	set_shared_words(work->input, key);
	for (int32_t slot = 0; slot < slots; slot += LANES) {
		fill_lanes(work->input, job, slot);
		if (slots <= ROW_BLOCKS)
			compute_by_rows(work->input, (uint8_t *)work->keystream, slots);
		else
			run_pass(work, first_queued, queue);
		first_queued = job;
		queue = work->queue;
		for (; job->first_slot < slot + LANES; job++) {
			queue = apply_keystream(work, job, slot, queue, sealing);
			job->queue_end = queue;
		}
		/* The last frame may go on in the next pass. */
		if (job[-1].end_slot > slot + LANES)
			job--;
	}
	absorb_rest(&(struct backlog){first_queued, first_queued->sum, work->queue, queue});
}

static uint32_t seal_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	struct workspace *work = (struct workspace *)scratch->bytes;

	crypt_burst(work, state, frames, count, true);
	for (unsigned int i = 0; i < count; i++)
		poly1305_finish(work->jobs[i].sum, &work->jobs[i].key, frame_icv(frames[i]));
	return 0;
}

static uint32_t open_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	struct workspace *work = (struct workspace *)scratch->bytes;
	uint32_t failed = 0;

	crypt_burst(work, state, frames, count, false);
	for (unsigned int i = 0; i < count; i++) {
		uint8_t icv[MACSEC_ICV_BYTES];

		poly1305_finish(work->jobs[i].sum, &work->jobs[i].key, icv);
		failed |= icv_differs(icv, frame_icv(frames[i])) << i;
	}
	return failed;
}

#endif
