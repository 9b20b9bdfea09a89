/* macsec-bench latency: how long frames take through a pair of gateways. */
#include <stdio.h>
#include <string.h>

#include "src/bench/bench.h"
#include "src/bench/gateway.h"
#include "src/bench/timing.h"
#include "src/common/array.h"

enum {
	SAMPLE_ROOM = 100000,
	IDLE_FRAMES_PER_SECOND = 5000, /* Each is alone, and a sleeping worker has dozed off. */
};

static void add_percentiles(json_t *row, const struct trial *trial)
{
	static const char *const prefixes[] = {
		[HARNESS_SEALING] = "seal_", [HARNESS_OPENING] = "open_", [HARNESS_PAIR] = ""};
	static const struct {
		const char *name;
		double fraction;
	} points[] = {{"p50_ns", 0.5}, {"p99_ns", 0.99}, {"p999_ns", 0.999}};
	size_t samples = trial->outcome.samples;
	char key[32];

	for (enum harness_stage stage = 0; stage < HARNESS_STAGES; stage++) {
		for (size_t i = 0; i < ARRAY_SIZE(points); i++) {
			snprintf(key, sizeof(key), "%s%s", prefixes[stage], points[i].name);
			row_set_number(
				row, key,
				percentile(trial->latency_ns[stage], samples, points[i].fraction));
		}
	}
	json_object_set_new(row, "samples", json_integer((json_int_t)samples));
}

static bool measure_at(double mbps, const char *test, const struct cell *cell,
		       struct report *report, struct fault *fault)
{
	static double samples[HARNESS_STAGES][SAMPLE_ROOM];
	struct trial trial = {.mbps = mbps, .sample_room = SAMPLE_ROOM};

	/* Touched now, so that no page fault lands in a measurement. */
	for (enum harness_stage stage = 0; stage < HARNESS_STAGES; stage++)
		trial.latency_ns[stage] = memset(samples[stage], 0, sizeof(samples[stage]));
	if (!trial_run(&trial, cell, fault))
		return false;

	json_t *row = trial_row(&trial, cell, test);

	add_percentiles(row, &trial);
	report_add(report, row);
	return true;
}

static bool measure(const struct cell *cell, struct report *report, struct fault *fault)
{
	const struct number_list *rates = &cell->options->rates;
	double idle_mbps = IDLE_FRAMES_PER_SECOND * 8 * cell_mean_bytes(cell) / 1e6;
	bool good = measure_at(idle_mbps, "idle", cell, report, fault);

	for (size_t i = 0; good && i < rates->count; i++)
		good = measure_at(rates->values[i], "loaded", cell, report, fault);
	return good;
}

const struct benchmark latency_benchmark = {
	.columns =
		(const struct column[]){
			{"test", "test", -6, 0},
			{"offered_mbps", "Mb/s", 6, 0},
			{"p50_ns", "p50 ns", 8, 0},
			{"p99_ns", "p99 ns", 8, 0},
			{"p999_ns", "p99.9 ns", 8, 0},
			{"seal_p50_ns", "seal p50", 8, 0},
			{"open_p50_ns", "open p50", 8, 0},
			{"loss_percent", "lost %", 6, 2},
			{"cpu_percent", "CPU %", 5, 0},
			{"busy_percent", "busy %", 6, 0},
			{0},
		},
	.note = "Through two gateways on in-memory ports, with no NIC, from the time at which a "
		"frame is\n"
		"due. Seal and open are what each gateway adds. CPU is for the mean worker.",
	.runs_workers = true,
	.measure = measure,
};
