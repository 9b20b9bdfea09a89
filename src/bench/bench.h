/* The commands of macsec-bench. */
#ifndef MACSECD_BENCH_BENCH_H
#define MACSECD_BENCH_BENCH_H

#include "src/bench/report.h"

#define MEDIAN_NOTE "\nThe median is that of the same ratio in each round, which noise moves less."

struct benchmark {
	const struct column *columns;
	const char *note;
	bool runs_workers; /**< Then it needs EAL, and takes a cell's kernels one at a time. */
	/** Adds the rows of one cell. @return false if it failed, or its output was wrong. */
	bool (*measure)(const struct cell *cell, struct report *report, struct fault *fault);
};

extern const struct benchmark kernels_benchmark;
extern const struct benchmark secy_benchmark;
extern const struct benchmark pipeline_benchmark;
extern const struct benchmark forward_benchmark;
extern const struct benchmark latency_benchmark;
extern const struct benchmark load_benchmark;
extern const struct benchmark shape_benchmark;

#endif
