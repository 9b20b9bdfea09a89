/* One combination of the options, and the frames that it stands for. */
#ifndef MACSECD_BENCH_CELL_H
#define MACSECD_BENCH_CELL_H

#include <macsec/secy.h>

#include "src/bench/options.h"

enum {
	MAX_KERNELS = 12,
	/** Frames in a sample: whole bursts, and whole rounds of IMIX. */
	SET_FRAMES = 3 * MACSEC_BURST_MAX,
};

struct cell {
	const struct options *options;
	const struct macsec_suite *suite; /**< NULL for the unprotected baseline. */
	size_t kernel_count;
	const struct macsec_kernel *kernels[MAX_KERNELS]; /**< The baseline has one, NULL. */
	bool encrypt;
	unsigned int size;
	unsigned int scs;
};

/** Lists every combination. @return An array for free(), or NULL if there is none to measure. */
struct cell *cells_list(const struct options *options, size_t *count, struct fault *fault);

double cell_mean_bytes(const struct cell *cell);
unsigned int cell_longest_bytes(const struct cell *cell);

/** Deals the lengths of a frame set. IMIX is shuffled anew, or branch predictors would learn it. */
void cell_deal(const struct cell *cell, uint16_t lengths[SET_FRAMES]);

/** The SCI of sender @p index, whose SA goes in @p params. The keys are no secret. */
uint64_t cell_sender(unsigned int index, struct macsec_sa_params *params);

#endif
