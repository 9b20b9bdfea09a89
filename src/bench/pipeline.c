/*
 * macsec-bench pipeline: one gateway's worker loop, from port to port.
 *
 * Batches alternate between the directions. Off the clock, the far end verifies what the gateway
 * sealed and protects it anew for the way back, and the rivals take their turn on the same core.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "src/bench/bench.h"
#include "src/bench/comparison.h"
#include "src/bench/gateway.h"
#include "src/bench/timing.h"

/* A pass sends a batch there and back. A round ends with these two; earlier ones warm caches. */
enum {
	TIMING = 2,
	TIMING_LOCKS = 1,
};

struct samples {
	double total[MAX_ROUNDS];
	double pull[MAX_ROUNDS];
	double commit[MAX_ROUNDS];
};

struct pipeline {
	const struct cell *cell;
	struct comparison *comparison;
	struct macsec_secy *gateway;
	struct macsec_secy **far_ends; /* One for each SC. The first also hears the gateway. */
	struct macsec_scratch *scratch;
	struct macsec_counters counters;
	size_t passes; /* In a round. */
	size_t batches;
	struct samples samples[OP_COUNT];
	struct fault *fault;
	bool failed;
};

static void write_frames(const struct pipeline *pipeline, struct harness_batch *batch)
{
	uint16_t lengths[SET_FRAMES];

	for (unsigned int i = 0; i < batch->count; i++) {
		if (i % SET_FRAMES == 0)
			cell_deal(pipeline->cell, lengths);
		batch->frames[i].length = lengths[i % SET_FRAMES];
		harness_frame_write(batch->frames[i].data, batch->frames[i].length, i + 1);
	}
}

static bool check_frames(struct pipeline *pipeline, struct harness_batch *batch, enum op op)
{
	if (op == OP_SEAL)
		macsec_verify(pipeline->far_ends[0], batch->frames, batch->count, pipeline->scratch,
			      &pipeline->counters);
	for (unsigned int i = 0; i < batch->count; i++) {
		struct macsec_frame *frame = &batch->frames[i];

		if ((op == OP_SEAL && !macsec_verdict_passes(frame->verdict)) ||
		    harness_frame_number(frame->data, frame->length) != i + 1)
			return fault_set(pipeline->fault, "%s: frame %u is wrong or out of order",
					 op_name(op), i + 1);
		frame->verdict = MACSEC_PENDING;
	}
	return true;
}

static void protect_frames(struct pipeline *pipeline, struct harness_batch *batch)
{
	unsigned int scs = pipeline->cell->scs, step = scs == 1 ? batch->count : 1;

	for (unsigned int i = 0; i < batch->count; i += step)
		macsec_protect(pipeline->far_ends[random() % scs], batch->frames + i, step,
			       pipeline->scratch, &pipeline->counters);
}

static size_t passes_left(const struct pipeline *pipeline, size_t batch_index)
{
	return pipeline->passes - batch_index / OP_COUNT % pipeline->passes;
}

static void record(struct pipeline *pipeline, const struct harness_batch *batch, size_t index)
{
	struct samples *samples = &pipeline->samples[index % OP_COUNT];
	size_t round = index / OP_COUNT / pipeline->passes;
	double scale = timing_ns_per_tick() / batch->count;

	if (passes_left(pipeline, index) == TIMING)
		samples->total[round] = (double)batch->ticks * scale;
	samples->pull[round] = (double)batch->pull_ticks * scale;
	samples->commit[round] = (double)batch->commit_ticks * scale;
}

static bool next_batch(void *context, struct harness_batch *batch)
{
	struct pipeline *pipeline = context;
	size_t index = pipeline->batches++;
	size_t left = passes_left(pipeline, index);
	enum op op = index % OP_COUNT;

	if (index > 0) {
		record(pipeline, batch, index - 1);
		pipeline->failed = !check_frames(pipeline, batch, (index - 1) % OP_COUNT);
	}
	if (!pipeline->failed && left == pipeline->passes && op == OP_SEAL) {
		if (!comparison_goes_on(pipeline->comparison))
			return false;
		pipeline->failed = !comparison_round(pipeline->comparison, pipeline->fault);
	}
	if (pipeline->failed)
		return false;
	if (op == OP_SEAL)
		write_frames(pipeline, batch);
	else
		protect_frames(pipeline, batch);
	batch->entry = op == OP_SEAL ? HARNESS_CLEAR : HARNESS_SECURE;
	batch->cold = pipeline->cell->options->cold;
	batch->time_locks = left == TIMING_LOCKS;
	return true;
}

/* A frame set for each worker, so that each has as much in its cache as a lone one would. */
static unsigned int batch_frames(const struct cell *cell)
{
	return MIN(cell->options->workers * SET_FRAMES, HARNESS_MAX_BATCH);
}

/* The rivals evict every SC's state, and the last of them let the AVX-512 units fall asleep. */
static size_t warming_frames(const struct cell *cell)
{
	const double waking_bytes = 200000;

	return MAX(3 * (size_t)cell->scs, (size_t)(waking_bytes / cell_mean_bytes(cell)));
}

static void add_row(struct pipeline *pipeline, struct report *report, enum op op)
{
	const struct cell *cell = pipeline->cell;
	struct samples *samples = &pipeline->samples[op];
	size_t rounds = pipeline->batches / OP_COUNT / pipeline->passes;
	double pull = fifth_percentile(samples->pull, rounds);
	double commit = fifth_percentile(samples->commit, rounds);
	json_t *row = report_row(cell, op_name(op), cell->kernels[0]);

	comparison_describe(pipeline->comparison, row, op, samples->total);
	json_object_set_new(row, "workers", json_integer(cell->options->workers));
	if (cell->options->offload)
		json_object_set_new(row, "offload", json_string(cell->options->offload));
	json_object_set_new(row, "cold", json_boolean(cell->options->cold));
	json_object_set_new(row, "batch_frames", json_integer(batch_frames(cell)));
	row_set_number(
		row, "kernel_ns_per_frame",
		cell->suite
			? fifth_percentile(comparison_samples(pipeline->comparison, 0, op), rounds)
			: NAN);
	row_set_number(row, "serial_ns_per_frame", pull + commit);
	row_set_number(row, "pull_ns_per_frame", pull);
	row_set_number(row, "commit_ns_per_frame", commit);
	/* The two locks are separate, so the one that is held longer sets the limit. */
	row_set_number(row, "serial_cap_mpps", 1000 / fmax(pull, commit));
	report_add(report, row);
}

static bool create_secys(struct pipeline *pipeline)
{
	const struct cell *cell = pipeline->cell;

	pipeline->scratch = macsec_scratch_create();
	pipeline->gateway = gateway_secy(cell, cell->scs, 0, cell->scs);
	pipeline->far_ends = calloc(cell->scs, sizeof(*pipeline->far_ends));
	for (unsigned int i = 0; pipeline->far_ends && i < cell->scs; i++)
		if (!(pipeline->far_ends[i] = gateway_secy(cell, i, cell->scs, i == 0)))
			return false;
	return pipeline->scratch && pipeline->gateway && pipeline->far_ends;
}

static void destroy_secys(struct pipeline *pipeline)
{
	for (unsigned int i = 0; pipeline->far_ends && i < pipeline->cell->scs; i++)
		macsec_secy_destroy(pipeline->far_ends[i]);
	free((void *)pipeline->far_ends);
	macsec_secy_destroy(pipeline->gateway);
	macsec_scratch_destroy(pipeline->scratch);
}

static bool run(struct pipeline *pipeline, struct harness *harness, struct report *report)
{
	pipeline->comparison = comparison_create(pipeline->cell, pipeline->fault);
	if (!pipeline->comparison)
		return false;

	bool good = harness_run_batches(harness, batch_frames(pipeline->cell), next_batch, pipeline,
					pipeline->fault) &&
		    !pipeline->failed;

	for (enum op op = OP_SEAL; good && op < OP_COUNT; op++)
		add_row(pipeline, report, op);
	comparison_destroy(pipeline->comparison);
	return good;
}

static bool measure(const struct cell *cell, struct report *report, struct fault *fault)
{
	struct pipeline pipeline = {.cell = cell, .fault = fault};
	struct harness_plan plan = gateway_plan(cell);
	bool good = create_secys(&pipeline) || fault_set(fault, "out of memory");

	pipeline.passes = howmany(warming_frames(cell), batch_frames(cell)) + TIMING;
	plan.secys[0] = pipeline.gateway;

	struct harness *harness = good ? harness_create(&plan, fault) : NULL;

	good = harness && run(&pipeline, harness, report);
	harness_destroy(harness);
	destroy_secys(&pipeline);
	return good;
}

const struct benchmark pipeline_benchmark = {
	.columns =
		(const struct column[]){
			{"scs", "SCs", 4, 0},
			{"op", "op", -4, 0},
			{"ns_per_frame", "ns", 8, 1},
			{"cycles_per_byte", "cyc/B", 6, 2},
			{"mpps", "Mpps", 6, 2},
			{"gbps", "Gb/s", 6, 1},
			{"serial_ns_per_frame", "serial ns", 9, 1},
			{"serial_cap_mpps", "cap Mpps", 8, 0},
			COMPARISON_COLUMNS,
			{0},
		},
	.note = "Per frame through one gateway on in-memory ports, with no NIC: the 5th percentile "
		"of samples\n"
		"taken in turn. The serial part runs on one worker at a time, and so caps an SC. "
		"The ratio\n"
		"is the fastest library's bare call on one core over the whole "
		"pipeline." MEDIAN_NOTE,
	.runs_workers = true,
	.measure = measure,
};
