/*
 * AES-GCM over a burst, for any width of vector. Defines a kernel's three entries.
 *
 * A burst is cut into runs that can share AES rounds (keystream.h), and each run is sorted into
 * classes by size (short_frames.h, long_frames.h).
 */
#ifndef MACSEC_CIPHERS_GCM_BURST_H
#define MACSEC_CIPHERS_GCM_BURST_H

#include <sys/param.h>

#include "ciphers/gcm/long_frames.h"
#include "ciphers/gcm/short_frames.h"

/* Sealing may start a whole group, and ignore what it got from offsets past the table's end. */
_Static_assert(MACSEC_MAX_FRAME_BYTES + 2 * GROUP_BYTES <= KERNEL_SCRATCH_BYTES,
	       "the offsets must fit the scratch memory");

enum {
	/* Class n below this holds the short frames with n + 1 vectors in their body. */
	LONG_CLASS = SHORT_VECTORS,
};

/* Without a branch, since no CPU could predict sizes. */
STEP size_t class_of(const struct macsec_frame *frame, uint32_t aad_bytes)
{
	uint32_t size_class = MIN(vectors_in(BLOCK_BYTES + frame->text_bytes) - 1, LONG_CLASS);

	return frame->aad_bytes == aad_bytes ? size_class : LONG_CLASS;
}

/** Whether @p frames are one run of one size, as in a flood or a bulk transfer. */
STEP bool all_alike(struct macsec_frame *const frames[], size_t count, bool mixed_keys)
{
	const size_t at = offsetof(struct macsec_frame, aad_bytes);
	const __m128i first = _mm_loadu_si128((const void *)((const char *)frames[0] + at));
	__m128i differences = _mm_setzero_si128();

	_Static_assert(offsetof(struct macsec_frame, pn) ==
			       offsetof(struct macsec_frame, aad_bytes) + 8,
		       "both lengths and the PN must fill one vector");
	for (size_t i = 1; i < count; i++)
		differences |=
			first ^ _mm_loadu_si128((const void *)((const char *)frames[i] + at));
	return _mm_testz_si128(differences,
			       _mm_set_epi64x(mixed_keys ? 0 : ~(int64_t)UINT8_MAX, -1));
}

STEP uint32_t crypt_class(const struct run *shared, struct mode mode, size_t size_class,
			  size_t first)
{
	/* A copy, which the compiler need not load again after each store to a frame. */
	const struct run run = {shared->state,  shared->states, shared->offsets,
				shared->frames, shared->next,   shared->cold};
	const struct short_shape shape = short_shape(run.frames[0]);
	uint32_t failed = 0;

	if (size_class == LONG_CLASS && mode.sealing)
		seal_long(&run, shape, mode, first);
	else if (size_class == LONG_CLASS)
		failed = open_long(&run, shape, mode, first);
	UNROLLED
	for (unsigned int vectors = 1; vectors <= SHORT_VECTORS; vectors++) {
		if (size_class == vectors - 1 && mode.sealing)
			seal_short(&run, shape, mode, first, vectors);
		else if (size_class == vectors - 1)
			failed = open_short(&run, shape, mode, first, vectors);
	}
	return failed;
}

/** Seals or opens the list of frames that begins at @p first. @return Those that failed. */
typedef uint32_t class_routine(const struct run *run, size_t size_class, size_t first);

#define ROUTINE(name, ...)                                                                         \
	static uint32_t name(const struct run *run, size_t size_class, size_t first)               \
	{                                                                                          \
		return crypt_class(run, (struct mode){__VA_ARGS__}, size_class, first);            \
	}

ROUTINE(seal_128, AES_128_ROUNDS, .sealing = true)
ROUTINE(seal_256, AES_256_ROUNDS, .sealing = true)
ROUTINE(open_128, AES_128_ROUNDS, .sealing = false)
ROUTINE(open_256, AES_256_ROUNDS, .sealing = false)
ROUTINE(open_mixed_128, AES_128_ROUNDS, .mixed_keys = true)
ROUTINE(open_mixed_256, AES_256_ROUNDS, .mixed_keys = true)

/** A run's frames, in a list for each class. */
struct classes {
	uint32_t in_use; /**< A bit for each class that has a frame. */
	uint32_t most_text_bytes;
	uint8_t first[LONG_CLASS + 1];
	uint8_t next[MACSEC_BURST_MAX];
};

/** Sorts the run that begins at run->frames[0], and returns its length. */
STEP size_t sort_run(struct classes *classes, struct run *run, size_t count, bool mixed_keys)
{
	struct macsec_frame *const *frames = run->frames;
	const uint64_t pn = frames[0]->pn;
	const uint32_t aad_bytes = short_aad_bytes(frames[0]);
	uint32_t most = 0, in_use = 0;
	size_t i = 0;

	memset(classes->first, NO_FRAME, sizeof(classes->first));
	for (; i < count && (mixed_keys || same_run(frames[i]->pn, pn)); i++) {
		const size_t size_class = class_of(frames[i], aad_bytes);

		most = MAX(most, frames[i]->text_bytes);
		in_use |= UINT32_C(1) << size_class;
		classes->next[i] = classes->first[size_class];
		classes->first[size_class] = i;
	}
	classes->in_use = in_use;
	classes->most_text_bytes = most;
	run->next = classes->next;
	return i;
}

/** Does one run whose frames are all of a size, and so need no sorting. */
STEP uint32_t crypt_alike(class_routine *routine, struct run *run, size_t count, bool mixed_keys)
{
	/* A ready-made list of all frames, from the last to the first. */
	static const uint8_t counting_down[MACSEC_BURST_MAX] = {
		NO_FRAME, 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14,
		15,       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
	};
	const struct macsec_frame *leader = run->frames[0];
	const size_t vectors = vectors_in(BLOCK_BYTES + leader->text_bytes);

	run->next = counting_down;
	if (run->cold)
		fetch_state(run, count - 1, vectors);
	tabulate_offsets(run, mixed_keys, vectors);

	const uint32_t failed = routine(run, class_of(leader, short_aad_bytes(leader)), count - 1);

	wipe_offsets(run, mixed_keys ? 0 : vectors);
	return failed;
}

STEP uint32_t crypt_classes(class_routine *routine, const struct run *run,
			    const struct classes *classes, bool mixed_keys)
{
	const size_t vectors = vectors_in(BLOCK_BYTES + classes->most_text_bytes);
	uint32_t failed = 0;

	for (uint32_t rest = run->cold ? classes->in_use : 0; rest; rest &= rest - 1) {
		const size_t first = classes->first[__builtin_ctz(rest)];

		fetch_state(run, first, vectors_in(run->frames[first]->text_bytes));
	}
	tabulate_offsets(run, mixed_keys, vectors);
	for (uint32_t rest = classes->in_use; rest; rest &= rest - 1)
		failed |= routine(run, __builtin_ctz(rest), classes->first[__builtin_ctz(rest)]);
	wipe_offsets(run, mixed_keys ? 0 : vectors);
	return failed;
}

STEP uint32_t crypt_burst(class_routine *routine, struct run run, unsigned int count,
			  bool mixed_keys)
{
	struct classes classes;
	uint32_t failed = 0;

	if (all_alike(run.frames, count, mixed_keys))
		return crypt_alike(routine, &run, count, mixed_keys);
	for (size_t done = 0, length; done < count; done += length, run.frames += length) {
		length = sort_run(&classes, &run, count - done, mixed_keys);
		failed |= crypt_classes(routine, &run, &classes, mixed_keys) << done;
	}
	return failed;
}

static uint32_t seal_burst(const void *opaque, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	const struct run run = {opaque, .offsets = (__m128i *)scratch->bytes, .frames = frames};

	return crypt_burst(run.state->rounds == AES_128_ROUNDS ? seal_128 : seal_256, run, count,
			   false);
}

static uint32_t open_burst(const void *opaque, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	const struct run run = {opaque, .offsets = (__m128i *)scratch->bytes, .frames = frames};

	return crypt_burst(run.state->rounds == AES_128_ROUNDS ? open_128 : open_256, run, count,
			   false);
}

static uint32_t open_mixed_burst(const void *const states[], struct macsec_frame *const frames[],
				 unsigned int count, bool cold, struct macsec_scratch *scratch)
{
	const struct run run = {states[0], states, (__m128i *)scratch->bytes, frames, .cold = cold};

	return crypt_burst(run.state->rounds == AES_128_ROUNDS ? open_mixed_128 : open_mixed_256,
			   run, count, true);
}

#endif
