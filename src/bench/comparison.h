/* Times a cell's kernels and rivals in turn, so that all meet the same conditions. */
#ifndef MACSECD_BENCH_COMPARISON_H
#define MACSECD_BENCH_COMPARISON_H

#include "src/bench/report.h"
#include "src/bench/timing.h"

enum op {
	OP_SEAL,
	OP_OPEN,
	OP_COUNT,
};

struct comparison;

static inline const char *op_name(enum op op)
{
	return op == OP_SEAL ? "seal" : "open";
}

/**
 * Enters the cell's kernels and the rivals. Each must give the right bytes, open
 * them again and reject a forgery. The cell's time starts to run.
 */
struct comparison *comparison_create(const struct cell *cell, struct fault *fault);

/** Whether there is time for another round, or there have been too few. */
bool comparison_goes_on(const struct comparison *comparison);

/** Takes one sample of each candidate. @return false if one of them got a frame wrong. */
bool comparison_round(struct comparison *comparison, struct fault *fault);

/** A kernel's time for a frame, in each round. */
const double *comparison_samples(const struct comparison *comparison, size_t kernel, enum op op);

/** Adds to @p row the speed that @p samples show, one a round, and how the rivals compare. */
void comparison_describe(const struct comparison *comparison, json_t *row, enum op op,
			 const double *samples);

/** The table's columns for the rivals' part of that. */
#define COMPARISON_COLUMNS                                                                         \
	{"ratio", "ratio", 5, 2}, {"median_ratio", "median", 6, 2},                                \
		{"peer_ns_per_frame", "peer ns", 8, 1}, {"peer_version", "version", -7, 0},        \
	{                                                                                          \
		"peer", "peer", 0, 0                                                               \
	}

void comparison_destroy(struct comparison *comparison);

#endif
