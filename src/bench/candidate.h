/* A kernel, a SecY or a library's call with its keys, and the frames that they all work on. */
#ifndef MACSECD_BENCH_CANDIDATE_H
#define MACSECD_BENCH_CANDIDATE_H

#include "ciphers/key.h"
#include "src/bench/cell.h"
#include "src/bench/rival.h"

/** A burst's worth of frames, laid out as in mbufs, with their headers and nonces written. */
struct workbench {
	const struct cell *cell;
	struct macsec_scratch *scratch;
	struct kernel_secret *secrets; /**< By SC. */
	unsigned int unvisited;        /**< So many SCs get a frame each before any is picked. */
	uint64_t dice;                 /**< Picks each frame's SC. */
	struct macsec_counters counters;
	size_t stride;
	uint8_t *buffers;
	struct macsec_frame frames[MACSEC_BURST_MAX];
	struct macsec_frame *pointers[MACSEC_BURST_MAX];
	struct message messages[MACSEC_BURST_MAX];
};

struct candidate {
	const struct macsec_kernel *kernel; /**< One of these two. */
	const struct rival *rival;
	struct key **keys;  /**< A kernel's, by SC. */
	uint8_t *states;    /**< A rival's. */
	uint32_t *last_pns; /**< By SC. */
	/** If set, it does the work, and the keys only seal what it is to hear from several SCs. */
	struct macsec_secy *secy;
};

/* Each destroy function also takes what is zeroed or half made. */
bool workbench_create(struct workbench *bench, const struct cell *cell);
void workbench_destroy(struct workbench *bench);

/** Makes the keys, once kernel or rival is set. */
bool candidate_create(struct candidate *candidate, const struct workbench *bench);
void candidate_destroy(struct candidate *candidate, const struct workbench *bench);

const char *candidate_name(const struct candidate *candidate);

/** Makes the next frames, of the given clear lengths, for the SCs in random order. */
void candidate_lay_out(const struct candidate *candidate, struct workbench *bench,
		       const uint16_t lengths[MACSEC_BURST_MAX]);

/** The room that workbench_save() needs. */
size_t workbench_saved_bytes(const struct workbench *bench);

/** Copies the burst away, or back again. @return The end of the copy. */
uint8_t *workbench_save(const struct workbench *bench, uint8_t *copy);
const uint8_t *workbench_restore(struct workbench *bench, const uint8_t *copy);

/** Flushes the frames from every cache, and for the command kernels their keys too. */
void candidate_chill(const struct candidate *candidate, const struct workbench *bench);

/** Seals or opens all the frames, in calls of the chosen burst size. @return How many failed. */
unsigned int candidate_run(const struct candidate *candidate, struct workbench *bench, bool open);

#endif
