/* A fine clock, and statistics on what it shows. */
#ifndef MACSECD_BENCH_TIMING_H
#define MACSECD_BENCH_TIMING_H

#include <stddef.h>
#include <stdint.h>

#include "ciphers/cpu.h"

enum {
	MIN_ROUNDS = 3,
	MAX_ROUNDS = 400, /**< The most samples that the last two functions take. */
};

/** Call it once, before the rest. */
void timing_calibrate(void);

/** The time between two calls of cpu_ticks(), less their own cost. */
double timing_ns_between(uint64_t start, uint64_t end);

double timing_ns_per_tick(void);

/** One sample of the core's present cycle time, which is not that of cpu_ticks(). */
double timing_ns_per_cycle(void);

/** Sorts @p values, of which there is at least one. @p fraction is below 1. */
double percentile(double *values, size_t count, double fraction);

/** The median of @p over[i] / @p under[i]. A slow spell of the machine slows both of a pair. */
double paired_ratio(const double *over, const double *under, size_t count);

/** What the benchmarks report: near the best, so that other load on the machine drops out. */
double fifth_percentile(const double *values, size_t count);

#endif
