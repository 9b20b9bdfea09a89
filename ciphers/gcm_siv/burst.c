/*
 * AES-256-GCM-SIV (RFC 8452), on x86-64.
 *
 * Within a frame each stage waits for the last: keys, hash, tag, keystream. So the whole burst goes
 * through one stage before the next, and the CPU always has independent work.
 */
#include "ciphers/aes/build.h"

#include "ciphers/gcm_siv/frame_keys.h"
#include "ciphers/gcm_siv/kernels.h"

enum {
	HASH_BYTES = HASH_VECTORS * VECTOR_BYTES,
	GROUP_VECTORS = 8, /* As many as run through AES abreast. */
	GROUP_BYTES = GROUP_VECTORS * VECTOR_BYTES,
};

struct work {
	struct frame_keys keys;
	__m128i tags[MACSEC_BURST_MAX];
};

_Static_assert(sizeof(struct work) <= KERNEL_SCRATCH_BYTES, "a burst's keys must fit");

static bool expand(void *opaque, const struct kernel_secret *secret)
{
	struct siv_state *state = opaque;

	aes_schedule(state->round_keys, secret);
	memcpy((uint8_t *)&state->nonce + 4, secret->nonce, BLOCK_BYTES - 4);
	return true;
}

STEP void add_product(struct sum *sum, vector value, const __m128i *factors)
{
	const vector factor = vector_load_blocks(factors);
	const struct sum term = product(value, factor, fold_halves(factor));

	*sum = (struct sum){sum->low ^ term.low, sum->folded ^ term.folded, sum->high ^ term.high};
}

/*
 * Hashes at most HASH_BYTES bytes, and at least one, padded with zeros to whole blocks. The ICV
 * follows, so a partial block can be read as a whole one.
 */
STEP __m128i hash_group(__m128i hash, const __m128i *powers, const uint8_t *data, size_t bytes)
{
	const __m128i *factors = powers + POWERS - blocks_in(bytes);
	vector carried = vector_from_block(hash);
	struct sum sum = {0};

#pragma GCC unroll 4
	for (; bytes > VECTOR_BYTES;
	     bytes -= VECTOR_BYTES, data += VECTOR_BYTES, factors += LANES) {
		add_product(&sum, vector_load(data) ^ carried, factors);
		carried = (vector){0};
	}
	add_product(&sum, vector_pad(vector_load_part(data, bytes), bytes) ^ carried, factors);
	return vector_sum_lanes(reduce(sum));
}

STEP __m128i hash_field(__m128i hash, const __m128i *powers, const uint8_t *data, size_t bytes)
{
	for (; bytes >= HASH_BYTES; bytes -= HASH_BYTES, data += HASH_BYTES)
		hash = hash_group(hash, powers, data, HASH_BYTES);
	return bytes > 0 ? hash_group(hash, powers, data, bytes) : hash;
}

/*
 * Section 4: take POLYVAL of the associated data, the plaintext and their lengths, XOR in the
 * nonce, clear the top bit, and encrypt.
 */
STEP void make_tags(struct work *work, struct macsec_frame *const frames[], unsigned int count)
{
	const struct frame_keys *keys = &work->keys;

	for (unsigned int i = 0; i < count; i++) {
		const struct macsec_frame *frame = frames[i];
		__m128i hash = _mm_setzero_si128();

		hash = hash_field(hash, keys->powers[i], frame->data, frame->aad_bytes);
		hash = hash_field(hash, keys->powers[i], frame_text(frame), frame->text_bytes);
		work->tags[i] = hash ^ _mm_set_epi64x(INT64_C(8) * frame->text_bytes,
						      INT64_C(8) * frame->aad_bytes);
	}
	for (unsigned int i = 0; i < count; i += LANES) {
		vector tags = multiply(vector_load_blocks(&work->tags[i]),
				       vector_load_blocks(&keys->hash_keys[i]));

		tags ^= vector_load_blocks(&keys->nonces[i]);
		tags &= vector_broadcast(_mm_set_epi64x(INT64_MAX, -1));
		tags ^= vector_load_blocks(&keys->round_keys[0][i]);
		UNROLLED
		for (unsigned int round = 1; round < ROUNDS; round++)
			tags = vector_aes_round(tags,
						vector_load_blocks(&keys->round_keys[round][i]));
		vector_store(&work->tags[i],
			     vector_aes_last_round(
				     tags, vector_load_blocks(&keys->round_keys[ROUNDS][i])));
	}
}

/* The next @p count vectors of keystream. Only a counter's first word counts, and it wraps. */
STEP void make_keystream(vector *stream, unsigned int count, vector *counters,
			 const __m128i *round_keys)
{
	UNROLLED
	for (unsigned int i = 0; i < count; i++) {
		stream[i] = *counters;
		*counters = vector_add_words(*counters, vector_broadcast(_mm_set_epi64x(0, LANES)));
	}
	aes_encrypt(stream, count, round_keys, MACSEC_BURST_MAX, ROUNDS);
}

/* The first counter is the tag, with its top bit set. */
STEP void apply_keystream(const struct macsec_frame *frame, __m128i tag, const __m128i *round_keys)
{
	vector counters = vector_add_words(vector_broadcast(tag | _mm_set_epi64x(INT64_MIN, 0)),
					   vector_lane_numbers());
	vector stream[GROUP_VECTORS];
	uint8_t *text = frame_text(frame);
	size_t bytes = frame->text_bytes;

	for (; bytes >= GROUP_BYTES; bytes -= GROUP_BYTES) {
		make_keystream(stream, GROUP_VECTORS, &counters, round_keys);
		UNROLLED
		for (unsigned int i = 0; i < GROUP_VECTORS; i++, text += VECTOR_BYTES)
			vector_store(text, vector_load(text) ^ stream[i]);
	}
	for (; bytes >= VECTOR_BYTES; bytes -= VECTOR_BYTES, text += VECTOR_BYTES) {
		make_keystream(stream, 1, &counters, round_keys);
		vector_store(text, vector_load(text) ^ stream[0]);
	}
	if (bytes > 0) {
		make_keystream(stream, 1, &counters, round_keys);
		vector_store_part(text, bytes,
				  vector_load_part(text, bytes) ^ vector_pad(stream[0], bytes));
	}
}

static uint32_t seal_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	struct work *work = (struct work *)scratch->bytes;

	make_frame_keys(&work->keys, state, frames, count);
	make_tags(work, frames, count);
	for (unsigned int i = 0; i < count; i++) {
		apply_keystream(frames[i], work->tags[i], &work->keys.round_keys[0][i]);
		block_store(frame_icv(frames[i]), work->tags[i]);
	}
	return 0;
}

static uint32_t open_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	struct work *work = (struct work *)scratch->bytes;
	uint32_t failed = 0;

	make_frame_keys(&work->keys, state, frames, count);
	for (unsigned int i = 0; i < count; i++)
		apply_keystream(frames[i], block_load(frame_icv(frames[i])),
				&work->keys.round_keys[0][i]);
	make_tags(work, frames, count);
	for (unsigned int i = 0; i < count; i++)
		failed |= icv_differs((const uint8_t *)&work->tags[i], frame_icv(frames[i])) << i;
	return failed;
}

const struct macsec_kernel KERNEL_OF(gcm_siv) = {
	.name = KERNEL_NAME,
	.needs = KERNEL_NEEDS | CPU_PCLMUL,
	.state_bytes = sizeof(struct siv_state),
	.expand = expand,
	.seal = seal_burst,
	.open = open_burst,
};
