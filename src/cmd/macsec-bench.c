/* macsec-bench: runs one benchmark over every cell that the options ask for. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/bench/bench.h"
#include "src/bench/rival.h"
#include "src/bench/timing.h"
#include "src/common/exit_status.h"
#include "src/dataplane/eal/eal.h"
#include "src/dataplane/harness/harness.h"

static const struct benchmark *benchmark_for(enum command command)
{
	switch (command) {
	case COMMAND_SECY:
		return &secy_benchmark;
	case COMMAND_FORWARD:
		return &forward_benchmark;
	case COMMAND_PIPELINE:
		return &pipeline_benchmark;
	case COMMAND_LATENCY:
		return &latency_benchmark;
	case COMMAND_LOAD:
		return &load_benchmark;
	case COMMAND_SHAPE:
		return &shape_benchmark;
	default:
		return &kernels_benchmark;
	}
}

static bool measure(const struct benchmark *benchmark, const struct cell *cell,
		    struct report *report, struct fault *fault)
{
	struct cell single = *cell;

	if (!benchmark->runs_workers)
		return benchmark->measure(cell, report, fault);
	single.kernel_count = 1;
	for (size_t i = 0; i < cell->kernel_count; i++) {
		single.kernels[0] = cell->kernels[i];
		if (!benchmark->measure(&single, report, fault))
			return false;
	}
	return true;
}

static int run(const struct benchmark *benchmark, const struct cell *cells, size_t count)
{
	struct report report = {
		.columns = benchmark->columns,
		.note = benchmark->note,
		.json = cells->options->json,
	};
	struct fault fault;
	bool good = !benchmark->runs_workers ||
		    harness_start_eal(cells->options->workers, cells->options->offload,
				      benchmark == &forward_benchmark, &fault);

	timing_calibrate();
	for (size_t i = 0; good && i < count; i++) {
		report_progress(&cells[i], i, count);
		good = measure(benchmark, &cells[i], &report, &fault);
	}
	eal_stop();
	if (!report_end(&report, good) && good)
		good = fault_set(&fault, "cannot write the results");
	if (!good)
		warnx("%s", fault.text);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	static struct options options;
	struct fault fault;
	struct cell *cells;
	size_t count;

	if (!options_parse(&options, argc, argv, &fault))
		errx(EXIT_USAGE, "%s\nTry macsec-bench --help.", fault.text);
	if (options.help || options.version) {
		fputs(options.help ? options_usage : "macsec-bench " MACSECD_VERSION "\n", stdout);
		return EXIT_SUCCESS;
	}
	if (!rivals_load(options.sodium, options.ipsec_mb, &fault) ||
	    !(cells = cells_list(&options, &count, &fault)))
		errx(EXIT_USAGE, "%s", fault.text);

	int status = run(benchmark_for(options.command), cells, count);

	free(cells);
	return status;
}
