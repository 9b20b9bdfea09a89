/* macsec-bench kernels and secy: the cipher alone, or inside a SecY, beside the libraries. */
#include "ciphers/key.h"
#include "ciphers/secret.h"
#include "src/bench/bench.h"
#include "src/bench/comparison.h"

static void add_row(struct report *report, const struct cell *cell, struct comparison *comparison,
		    size_t index, enum op op)
{
	const struct macsec_kernel *kernel = cell->kernels[index];
	size_t key_bytes = sizeof(struct key) + kernel->state_bytes;
	json_t *row = report_row(cell, op_name(op), kernel);

	comparison_describe(comparison, row, op, comparison_samples(comparison, index, op));
	json_object_update_new(
		row, json_pack("{si sb si si sb sb}", "burst", cell->options->burst, "cold",
			       cell->options->cold, "state_bytes", (int)key_bytes, "locked_bytes",
			       (int)secret_footprint(key_bytes), "from_library",
			       kernel->from_library, "needs_aes_ni", kernel->needs & CPU_AES));
	report_add(report, row);
}

static bool measure(const struct cell *cell, struct report *report, struct fault *fault)
{
	struct comparison *comparison = comparison_create(cell, fault);
	/* A SecY sends as one SC, however many it hears. */
	const enum op first_op =
		cell->options->command == COMMAND_SECY && cell->scs > 1 ? OP_OPEN : OP_SEAL;
	bool good = true;

	if (!comparison)
		return false;
	while (good && comparison_goes_on(comparison))
		good = comparison_round(comparison, fault);
	for (size_t i = 0; good && i < cell->kernel_count; i++)
		for (enum op op = first_op; op < OP_COUNT; op++)
			add_row(report, cell, comparison, i, op);
	comparison_destroy(comparison);
	return good;
}

static const struct column columns[] = {
	{"scs", "SCs", 4, 0},
	{"op", "op", -4, 0},
	{"ns_per_frame", "ns", 8, 1},
	{"cycles_per_frame", "cycles", 6, 0},
	{"cycles_per_byte", "cyc/B", 6, 2},
	{"mpps", "Mpps", 6, 2},
	{"gbps", "Gb/s", 6, 1},
	{"state_bytes", "B/SA", 5, 0},
	COMPARISON_COLUMNS,
	{0},
};

const struct benchmark kernels_benchmark = {
	.columns = columns,
	.note = "Per frame on one core: the 5th percentile of samples taken in turn.\n"
		"The ratio is the fastest library's time over the kernel's." MEDIAN_NOTE,
	.measure = measure,
};

const struct benchmark secy_benchmark = {
	.columns = columns,
	.note = "Per frame on one core: the 5th percentile of samples taken in turn.\n"
		"The ratio is the time of the fastest library's bare call over that of\n"
		"macsec_protect or macsec_verify, with SecTAG, replay check and "
		"counters." MEDIAN_NOTE,
	.measure = measure,
};
