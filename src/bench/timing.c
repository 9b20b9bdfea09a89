#include "src/bench/timing.h"

#include <stdlib.h>
#include <string.h>

#include "src/common/array.h"
#include "src/common/clock.h"

static double ns_per_tick;
static double timer_ticks;

/* Retries until nothing has come between the two clocks. */
static void read_both_clocks(uint64_t *ticks, uint64_t *ns)
{
	uint64_t narrowest = UINT64_MAX;

	*ticks = *ns = 0;
	for (int i = 0; i < 16; i++) {
		uint64_t before = cpu_ticks(), now = clock_ns(), after = cpu_ticks();

		if (after - before < narrowest) {
			narrowest = after - before;
			*ticks = before + narrowest / 2;
			*ns = now;
		}
	}
}

void timing_calibrate(void)
{
	const int repeats = 1000; /* The counter may move in steps as long as the call itself. */
	uint64_t start_ticks, start_ns, end_ticks, end_ns;
	double costs[100];

	read_both_clocks(&start_ticks, &start_ns);
	for (size_t i = 0; i < ARRAY_SIZE(costs); i++) {
		uint64_t total = 0;

		for (int j = 0; j < repeats; j++) {
			uint64_t start = cpu_ticks();

			total += cpu_ticks() - start;
		}
		costs[i] = (double)total / repeats;
	}
	read_both_clocks(&end_ticks, &end_ns);
	ns_per_tick = (double)(end_ns - start_ns) / (double)(end_ticks - start_ticks);
	timer_ticks = fifth_percentile(costs, ARRAY_SIZE(costs));
}

double timing_ns_between(uint64_t start, uint64_t end)
{
	return ((double)(end - start) - timer_ticks) * ns_per_tick;
}

double timing_ns_per_tick(void)
{
	return ns_per_tick;
}

double timing_ns_per_cycle(void)
{
	const int hundreds = 200;
	const uint64_t start = cpu_ticks();

	cpu_spend_cycles(hundreds);
	return timing_ns_between(start, cpu_ticks()) / (100.0 * hundreds);
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double percentile(double *values, size_t count, double fraction)
{
	qsort(values, count, sizeof(*values), compare);
	return values[(size_t)(fraction * (double)count)];
}

double paired_ratio(const double *over, const double *under, size_t count)
{
	double ratios[MAX_ROUNDS];

	for (size_t i = 0; i < count; i++)
		ratios[i] = over[i] / under[i];
	return percentile(ratios, count, 0.5);
}

double fifth_percentile(const double *values, size_t count)
{
	double sorted[MAX_ROUNDS];

	return percentile(memcpy(sorted, values, count * sizeof(*values)), count, 0.05);
}
