#include "src/bench/candidate.h"

#include <stdlib.h>
#include <sys/param.h>

#include "ciphers/cpu.h"
#include "src/secy/batch.h"
#include "src/secy/sectag.h"

enum {
	LINE_BYTES = 64,
	PAGE_BYTES = 4096,
	/* As in DPDK's default pool: the clear frame starts on a cache line. */
	MBUF_DATA_BYTES = 2048,
	MBUF_OVERHEAD_BYTES = 320,
	MBUF_HEADROOM = 128,
};

bool workbench_create(struct workbench *bench, const struct cell *cell)
{
	*bench = (struct workbench){
		.cell = cell,
		.scratch = macsec_scratch_create(),
		.secrets = calloc(cell->scs, sizeof(*bench->secrets)),
		.stride = roundup(cell_longest_bytes(cell), MBUF_DATA_BYTES) + MBUF_OVERHEAD_BYTES,
	};
	bench->buffers =
		aligned_alloc(PAGE_BYTES, roundup(MACSEC_BURST_MAX * bench->stride, PAGE_BYTES));
	if (bench->buffers)
		memset(bench->buffers, 0, MACSEC_BURST_MAX * bench->stride);
	for (unsigned int i = 0; bench->secrets && i < cell->scs; i++) {
		struct macsec_sa_params params;
		uint64_t sci = cell_sender(i, &params);

		key_secret(&bench->secrets[i], cell->suite, sci, &params);
	}
	return bench->scratch && bench->secrets && bench->buffers;
}

void workbench_destroy(struct workbench *bench)
{
	macsec_scratch_destroy(bench->scratch);
	free(bench->secrets);
	free(bench->buffers);
}

static void *rival_state(const struct candidate *candidate, unsigned int sc)
{
	return candidate->states + sc * roundup(candidate->rival->state_bytes, LINE_BYTES);
}

static bool expand_for_rival(struct candidate *candidate, const struct workbench *bench)
{
	const struct rival *rival = candidate->rival;
	size_t bytes = bench->cell->scs * roundup(rival->state_bytes, LINE_BYTES);

	candidate->states = aligned_alloc(LINE_BYTES, bytes);
	if (!candidate->states)
		return false;
	memset(candidate->states, 0, bytes);
	for (unsigned int i = 0; i < bench->cell->scs; i++) {
		if (!rival->expand)
			memcpy(rival_state(candidate, i), bench->secrets[i].key,
			       rival->state_bytes);
		else if (!rival->expand(rival, rival_state(candidate, i), bench->secrets[i].key))
			return false;
	}
	return true;
}

bool candidate_create(struct candidate *candidate, const struct workbench *bench)
{
	candidate->last_pns = calloc(bench->cell->scs, sizeof(*candidate->last_pns));
	if (!candidate->last_pns)
		return false;
	if (candidate->rival)
		return expand_for_rival(candidate, bench);
	candidate->keys = calloc(bench->cell->scs, sizeof(*candidate->keys));
	for (unsigned int i = 0; candidate->keys && i < bench->cell->scs; i++) {
		struct macsec_sa_params params;
		uint64_t sci = cell_sender(i, &params);

		candidate->keys[i] =
			key_create(bench->cell->suite, candidate->kernel, sci, &params);
		if (!candidate->keys[i])
			return false;
	}
	return candidate->keys != NULL;
}

void candidate_destroy(struct candidate *candidate, const struct workbench *bench)
{
	for (unsigned int i = 0; i < bench->cell->scs; i++) {
		if (candidate->keys)
			key_destroy(candidate->keys[i]);
		if (candidate->states && candidate->rival->release)
			candidate->rival->release(rival_state(candidate, i));
	}
	free((void *)candidate->keys);
	free(candidate->states);
	free(candidate->last_pns);
	macsec_secy_destroy(candidate->secy);
}

const char *candidate_name(const struct candidate *candidate)
{
	return candidate->rival ? candidate->rival->name : candidate->kernel->name;
}

static void write_sectag(const struct macsec_frame *frame, uint64_t sci)
{
	uint64_t type_to_pn =
		(uint64_t)ETHERTYPE_MACSEC << 48 | (uint64_t)frame->tci << 40 | (uint32_t)frame->pn;

	store_be64(frame->data + ADDRESSES_BYTES, type_to_pn);
	store_be64(frame->data + SCI_AT, sci);
}

static void write_message(struct message *message, const struct macsec_frame *frame,
			  const struct kernel_secret *secret)
{
	kernel_nonce(message->nonce, sizeof(message->nonce), secret->nonce, secret->pn_offset,
		     frame->pn);
	memcpy(frame->data - MAC_NONCE_BYTES, message->nonce, MAC_NONCE_BYTES);
	message->aad = frame->data;
	message->text = frame_text(frame);
	message->icv = frame_icv(frame);
	message->aad_bytes = frame->aad_bytes;
	message->text_bytes = frame->text_bytes;
}

/* Knuth's linear congruential generator. Unlike random(), it can be wound back. */
static unsigned int pick_sc(struct workbench *bench)
{
	if (bench->unvisited > 0)
		return --bench->unvisited;
	bench->dice = bench->dice * 6364136223846793005 + 1442695040888963407;
	return (bench->dice >> 32) % bench->cell->scs;
}

static bool seals_by_secy(const struct candidate *candidate, const struct workbench *bench)
{
	return candidate->secy && bench->cell->scs == 1;
}

void candidate_lay_out(const struct candidate *candidate, struct workbench *bench,
		       const uint16_t lengths[MACSEC_BURST_MAX])
{
	unsigned int tci = TCI_SCI | (bench->cell->encrypt ? TCI_ENCRYPTED | TCI_CHANGED : 0);

	for (unsigned int i = 0; i < MACSEC_BURST_MAX; i++) {
		struct macsec_frame *frame = &bench->frames[i];
		unsigned int sc = pick_sc(bench);

		bench->pointers[i] = frame;
		frame->data =
			bench->buffers + i * bench->stride + MBUF_HEADROOM - sectag_bytes(tci);
		frame->pn = ++candidate->last_pns[sc];
		frame->verdict = MACSEC_PENDING;
		divide_user_data(frame, tci, 0, lengths[i] - ADDRESSES_BYTES, 0);
		frame->length = frame->aad_bytes + frame->text_bytes + MACSEC_ICV_BYTES;
		write_sectag(frame, bench->secrets[sc].sci);
		write_message(&bench->messages[i], frame, &bench->secrets[sc]);
		if (candidate->rival)
			bench->messages[i].state = rival_state(candidate, sc);
		else
			frame->sa = (void *)&candidate->keys[sc];
		if (seals_by_secy(candidate, bench))
			*frame = (struct macsec_frame){.data = frame->data + sectag_bytes(tci),
						       .length = lengths[i]};
	}
}

/* A frame's bytes, with the nonce that lies before them and room for the longest tag. */
static size_t bytes_around(size_t length)
{
	return MAC_NONCE_BYTES + length + MACSEC_ICV_BYTES;
}

size_t workbench_saved_bytes(const struct workbench *bench)
{
	const size_t longest = cell_longest_bytes(bench->cell) + MACSEC_HEADROOM + MACSEC_TAILROOM;

	return sizeof(bench->frames) + sizeof(bench->messages) +
	       MACSEC_BURST_MAX * bytes_around(longest);
}

uint8_t *workbench_save(const struct workbench *bench, uint8_t *copy)
{
	copy = mempcpy(copy, bench->frames, sizeof(bench->frames));
	copy = mempcpy(copy, bench->messages, sizeof(bench->messages));
	for (unsigned int i = 0; i < MACSEC_BURST_MAX; i++)
		copy = mempcpy(copy, bench->frames[i].data - MAC_NONCE_BYTES,
			       bytes_around(bench->frames[i].length));
	return copy;
}

const uint8_t *workbench_restore(struct workbench *bench, const uint8_t *copy)
{
	memcpy(bench->frames, copy, sizeof(bench->frames));
	copy += sizeof(bench->frames);
	memcpy(bench->messages, copy, sizeof(bench->messages));
	copy += sizeof(bench->messages);
	for (struct macsec_frame *frame = bench->frames; frame < bench->frames + MACSEC_BURST_MAX;
	     frame++) {
		memcpy(frame->data - MAC_NONCE_BYTES, copy, bytes_around(frame->length));
		copy += bytes_around(frame->length);
		frame->verdict = MACSEC_PENDING;
	}
	return copy;
}

static void flush(const void *start, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += LINE_BYTES)
		cpu_flush_line((const uint8_t *)start + at);
	cpu_flush_line((const uint8_t *)start + bytes - 1);
}

void candidate_chill(const struct candidate *candidate, const struct workbench *bench)
{
	for (unsigned int i = 0; i < MACSEC_BURST_MAX; i++) {
		flush(bench->frames[i].data, bench->frames[i].length);
		if (bench->cell->options->command != COMMAND_KERNELS)
			continue;
		if (candidate->rival)
			flush(bench->messages[i].state, candidate->rival->state_bytes);
		else
			flush(frame_key(&bench->frames[i]),
			      sizeof(struct key) + candidate->kernel->state_bytes);
	}
}

static unsigned int count_failures(uint32_t failed)
{
	return failed ? __builtin_popcount(failed) : 0;
}

static unsigned int call_kernel(const struct key *key, struct macsec_frame *const frames[],
				unsigned int count, struct macsec_scratch *scratch, bool open)
{
	return count_failures(open ? key_open(key, frames, count, scratch)
				   : key_seal(key, frames, count, scratch));
}

/* A library needs no sorting by SA, so that is counted against the kernel. */
static unsigned int sort_and_call(struct workbench *bench, unsigned int first, unsigned int count,
				  bool open)
{
	struct batch batch;

	batch_gather(&batch, bench->frames + first, count);
	return count_failures(open ? batch_open(&batch, bench->cell->scs, bench->scratch)
				   : batch_seal(&batch, bench->scratch));
}

static unsigned int call_secy(const struct candidate *candidate, struct workbench *bench,
			      unsigned int first, unsigned int count, bool open)
{
	const unsigned int sealed =
		bench->cell->encrypt ? MACSEC_OUT_ENCRYPTED : MACSEC_OUT_PROTECTED;
	const uint64_t *passed = &bench->counters.frames[open ? MACSEC_IN_OK : sealed];
	const uint64_t before = *passed;

	(open ? macsec_verify : macsec_protect)(candidate->secy, bench->frames + first, count,
						bench->scratch, &bench->counters);
	return count - (*passed - before);
}

unsigned int candidate_run(const struct candidate *candidate, struct workbench *bench, bool open)
{
	const unsigned int burst = bench->cell->options->burst;
	unsigned int failed = 0;

	for (unsigned int first = 0; first < MACSEC_BURST_MAX; first += burst) {
		unsigned int count = MIN(burst, MACSEC_BURST_MAX - first);

		if (candidate->rival)
			failed += candidate->rival->run(candidate->rival, bench->messages + first,
							count, open);
		else if (open ? candidate->secy != NULL : seals_by_secy(candidate, bench))
			failed += call_secy(candidate, bench, first, count, open);
		else if (bench->cell->scs > 1)
			failed += sort_and_call(bench, first, count, open);
		else
			failed += call_kernel(candidate->keys[0], bench->pointers + first, count,
					      bench->scratch, open);
	}
	return failed;
}
