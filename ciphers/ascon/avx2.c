/* Ascon-AEAD128 with a frame in each of four lanes. The steps are those of portable.c. */
#include "ciphers/ascon/ascon.h"
#include "ciphers/lanes_avx2.h"

#include "ciphers/ascon/steps.h"

static const struct lane_costs costs = {.frame_bytes = 56, .group_percent = 160};

/* Takes in the bytes of each lane's block that @p mask selects. */
STEP void duplex(word x[ASCON_WORDS], uint8_t *const base[GROUP_LANES], size_t offset,
		 const word mask[2], enum ascon_action action)
{
	word block[2];

	load_blocks(block, base, offset);
	block[0] = duplex_word(&x[0], block[0], mask[0], action);
	block[1] = duplex_word(&x[1], block[1], mask[1], action);
	if (action != ASCON_ABSORB)
		store_blocks(base, offset, block);
}

STEP void duplex_whole_blocks(word x[ASCON_WORDS], const struct lane_spans *spans,
			      enum ascon_action action, struct macsec_scratch *scratch)
{
	const word all[2] = {broadcast(UINT64_MAX), broadcast(UINT64_MAX)};
	word running[ASCON_WORDS] = {x[0], x[1], x[2], x[3], x[4]};
	uint8_t *base[GROUP_LANES];

	for (size_t offset = 0, stop; (stop = next_stretch(spans, offset, base, scratch));) {
		for (; offset < stop; offset += ASCON_RATE) {
			duplex(running, base, offset, all, action);
			permute(running, ASCON_DATA_ROUNDS);
		}
		copy_lanes(x, running, ASCON_WORDS, lanes_ending_at(spans, stop));
	}
}

STEP void duplex_all(word x[ASCON_WORDS], const struct lane_spans *spans, enum ascon_action action,
		     struct macsec_scratch *scratch)
{
	word tail_bits = span_lengths(spans) % ASCON_RATE * 8;
	word padding[2] = {shift_left_or_clear(broadcast(1), tail_bits),
			   shift_left_or_clear(broadcast(1), tail_bits - 64)};
	/* The bits below the padding's: 2^tail_bits - 1, across both words. */
	word mask[2] = {padding[0] - 1, padding[1] + (word)(padding[0] == 0)};
	uint8_t *tails[GROUP_LANES];

	duplex_whole_blocks(x, spans, action, scratch);
	find_tails(tails, spans);
	duplex(x, tails, 0, mask, action);
	x[0] ^= padding[0];
	x[1] ^= padding[1];
}

STEP uint32_t crypt_group(const struct ascon_key *key,
			  struct macsec_frame *const frames[GROUP_LANES], enum ascon_action action,
			  struct macsec_scratch *scratch)
{
	const word key_words[2] = {broadcast(key->key[0]), broadcast(key->key[1])};
	struct lane_spans aad, text;
	word x[ASCON_WORDS], icv[2];

	UNROLLED
	for (int lane = 0; lane < GROUP_LANES; lane++) {
		aad.start[lane] = frames[lane]->data;
		aad.bytes[lane] = frames[lane]->aad_bytes;
		text.start[lane] = frame_text(frames[lane]);
		text.bytes[lane] = frames[lane]->text_bytes;
	}
	initialise(x, key_words, broadcast(key->sci), load_pns(frames));
	duplex_all(x, &aad, ASCON_ABSORB, scratch);
	end_associated_data(x);
	duplex_all(x, &text, action, scratch);
	finalise(x, key_words, icv);
	return store_or_check_icvs(frames, icv, action == ASCON_ENCRYPT);
}

static uint32_t seal_group(const void *state, struct macsec_frame *const frames[GROUP_LANES],
			   struct macsec_scratch *scratch)
{
	return crypt_group(state, frames, ASCON_ENCRYPT, scratch);
}

static uint32_t open_group(const void *state, struct macsec_frame *const frames[GROUP_LANES],
			   struct macsec_scratch *scratch)
{
	return crypt_group(state, frames, ASCON_DECRYPT, scratch);
}

static uint32_t seal_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return lanes_burst(seal_group, ascon_portable.seal, costs, state, frames, count, scratch);
}

static uint32_t open_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	return lanes_burst(open_group, ascon_portable.open, costs, state, frames, count, scratch);
}

const struct macsec_kernel ascon_avx2 = {
	.name = "avx2",
	.needs = CPU_AVX2,
	.state_bytes = sizeof(struct ascon_key),
	.expand = ascon_expand,
	.seal = seal_burst,
	.open = open_burst,
};
