/* macsec-bench shape: how a link with a rate treats twice as much traffic as it may send. */
#include <string.h>

#include "src/bench/bench.h"
#include "src/bench/gateway.h"
#include "src/bench/timing.h"
#include "src/common/ethernet.h"

enum {
	SAMPLE_ROOM = 100000,
	EXPRESS_EVERY = 11,
};

static bool measure_at(double rate_mbps, const struct cell *cell, struct report *report,
		       struct fault *fault)
{
	static double samples[SAMPLE_ROOM];
	const double bytes = cell_mean_bytes(cell);
	const double overhead =
		PREAMBLE_GAP_AND_FCS_BYTES + (cell->suite ? MACSEC_HEADROOM + MACSEC_TAILROOM : 0);
	struct trial trial = {
		/* Twice the rate, counted as the frames would be on the wire one by one. */
		.mbps = 2 * rate_mbps * bytes / (bytes + overhead),
		.rate_mbps = rate_mbps,
		.express_every = EXPRESS_EVERY,
		.sample_room = SAMPLE_ROOM,
		.latency_ns[HARNESS_PAIR] = memset(samples, 0, sizeof(samples)),
	};

	if (!trial_run(&trial, cell, fault))
		return false;

	const struct harness_outcome *outcome = &trial.outcome;
	const uint64_t express = outcome->express_received;
	json_t *row = trial_row(&trial, cell, "shape");

	json_object_set_new(row, "missed_frames", json_integer((json_int_t)outcome->missed));
	row_set_number(row, "rate_mbps", rate_mbps);
	row_set_number(row, "wire_percent", 100 * outcome->wire_bits_per_second / 1e6 / rate_mbps);
	row_set_number(row, "express_p50_us", percentile(samples, outcome->samples, 0.5) / 1e3);
	row_set_number(row, "express_p99_us", percentile(samples, outcome->samples, 0.99) / 1e3);
	json_object_update_new(row, json_pack("{sI sI}", "express_frames", (json_int_t)express,
					      "express_lost",
					      (json_int_t)(express - outcome->express_delivered)));
	report_add(report, row);
	return true;
}

static bool measure(const struct cell *cell, struct report *report, struct fault *fault)
{
	const struct number_list *rates = &cell->options->rates;

	for (size_t i = 0; i < rates->count; i++)
		if (!measure_at(rates->values[i], cell, report, fault))
			return false;
	return true;
}

const struct benchmark shape_benchmark = {
	.columns =
		(const struct column[]){
			{"rate_mbps", "rate Mb/s", 9, 0},
			{"wire_percent", "wire %", 6, 2},
			{"carried_mbps", "carried Mb/s", 12, 1},
			{"express_frames", "express", 8, 0},
			{"express_lost", "lost", 5, 0},
			{"express_p50_us", "p50 us", 7, 1},
			{"express_p99_us", "p99 us", 7, 1},
			{"missed_frames", "missed", 7, 0},
			{0},
		},
	.note = "Through two gateways on in-memory ports, with no NIC. The first is offered\n"
		"twice its rate, and every 11th frame is express. Wire is what it sent, with\n"
		"preamble, gap and FCS, as a share of the rate. Lost, p50 and p99 are of the\n"
		"express frames, from when each is due. Missed frames, of either class,\n"
		"overflowed the port's queue of 1024 while the worker had no CPU.",
	.runs_workers = true,
	.measure = measure,
};
