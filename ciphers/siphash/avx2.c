/* SipHash-2-4 with a frame in each of four lanes. */
#include "ciphers/lanes_avx2.h"

#include "ciphers/siphash/rounds.h"

static const struct lane_costs costs = {.frame_bytes = 48, .group_percent = 200};

STEP void compress_whole_blocks(word v[SIPHASH_WORDS], const struct lane_spans *spans,
				struct macsec_scratch *scratch)
{
	word running[SIPHASH_WORDS] = {v[0], v[1], v[2], v[3]};
	uint8_t *base[GROUP_LANES];
	word block[2];

	for (size_t offset = 0, stop; (stop = next_stretch(spans, offset, base, scratch));) {
		for (; offset < stop; offset += LANE_BLOCK_BYTES) {
			load_blocks(block, base, offset);
			compress(running, block[0]);
			compress(running, block[1]);
		}
		copy_lanes(v, running, SIPHASH_WORDS, lanes_ending_at(spans, stop));
	}
}

/* Some lanes have one more whole word. All have a last word: the odd bytes, under the length. */
STEP void compress_tails(word v[SIPHASH_WORDS], const struct lane_spans *spans)
{
	word bytes = span_lengths(spans);
	word has_whole_word = (word)((bytes & 8) == 8);
	word odd_bytes = shift_left_or_clear(broadcast(1), bytes % 8 * 8) - 1;
	uint8_t *tails[GROUP_LANES];
	word block[2];

	find_tails(tails, spans);
	load_blocks(block, tails, 0);
	if (_mm256_movemask_pd((__m256d)has_whole_word)) {
		word longer[SIPHASH_WORDS] = {v[0], v[1], v[2], v[3]};

		compress(longer, block[0]);
		copy_lanes(v, longer, SIPHASH_WORDS, has_whole_word);
		copy_lanes(&block[0], &block[1], 1, has_whole_word);
	}
	compress(v, (block[0] & odd_bytes) | (bytes + MAC_NONCE_BYTES) << 56);
}

STEP uint32_t authenticate_group(const struct siphash_key *key,
				 struct macsec_frame *const frames[GROUP_LANES], bool sealing,
				 struct macsec_scratch *scratch)
{
	word v[SIPHASH_WORDS] = {broadcast(key->v[0]), broadcast(key->v[1]), broadcast(key->v[2]),
				 broadcast(key->v[3])};
	struct lane_spans spans;
	uint32_t with_text = 0; /* These fail, as in mac_seal(). */
	word icv[2];

	UNROLLED
	for (int lane = 0; lane < GROUP_LANES; lane++) {
		spans.start[lane] = frames[lane]->data;
		spans.bytes[lane] = frames[lane]->aad_bytes;
		with_text |= (uint32_t)(frames[lane]->text_bytes > 0) << lane;
	}
	compress(v, load_pns(frames));
	compress_whole_blocks(v, &spans, scratch);
	compress_tails(v, &spans);
	finalise(v, icv);
	return store_or_check_icvs(frames, icv, sealing) | with_text;
}

static uint32_t seal_group(const void *state, struct macsec_frame *const frames[GROUP_LANES],
			   struct macsec_scratch *scratch)
{
	return authenticate_group(state, frames, true, scratch);
}

static uint32_t open_group(const void *state, struct macsec_frame *const frames[GROUP_LANES],
			   struct macsec_scratch *scratch)
{
	return authenticate_group(state, frames, false, scratch);
}

static uint32_t seal_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return lanes_burst(seal_group, siphash_portable.seal, costs, state, frames, count, scratch);
}

static uint32_t open_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return lanes_burst(open_group, siphash_portable.open, costs, state, frames, count, scratch);
}

const struct macsec_kernel siphash_avx2 = {
	.name = "avx2",
	.needs = CPU_AVX2,
	.state_bytes = sizeof(struct siphash_key),
	.expand = siphash_expand,
	.seal = seal_burst,
	.open = open_burst,
};
