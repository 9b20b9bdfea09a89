/*
 * macsec-bench forward: the daemon's workers between DPDK devices, with mbufs allocated and freed.
 *
 * The trunks of a cell take turns with one another and with a bare forwarder, so that any two of
 * its rows make a ratio from one run. With --encapsulate each link also runs without.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "src/bench/bench.h"
#include "src/bench/comparison.h"
#include "src/bench/gateway.h"
#include "src/bench/timing.h"
#include "src/common/array.h"
#include "src/common/clock.h"
#include "src/dataplane/harness/trunk.h"

struct entrant {
	struct trunk_plan plan;
	struct trunk *trunk;
	double ns[TRUNK_PASSES][MAX_ROUNDS];
};

struct race {
	const struct cell *cell;
	struct trunk_ports *ports;
	uint16_t lengths[64 * SET_FRAMES]; /* More than a branch predictor remembers. */
	size_t rounds;
	double cycle_ns[MAX_ROUNDS];
	size_t count;
	struct entrant entrants[];
};

/* Link i is sender 2i at the near end, and 2i + 1 at the far one. */
static struct macsec_secy *create_secy(void *context, unsigned int link, bool far, bool encapsulate)
{
	struct cell cell = *(const struct cell *)context;
	struct options options = *cell.options;

	options.encapsulate = encapsulate;
	cell.options = &options;
	return gateway_secy(&cell, 2 * link + far, 2 * link + !far, 1);
}

static bool enter(struct race *race, unsigned int links, bool encapsulate, struct fault *fault)
{
	struct entrant *entrant = &race->entrants[race->count++];

	entrant->plan = (struct trunk_plan){
		.links = links,
		.workers = race->cell->options->workers,
		.encapsulate = encapsulate,
		.create_secy = create_secy,
		.context = (void *)race->cell,
	};
	entrant->trunk = trunk_create(race->ports, &entrant->plan, fault);
	return entrant->trunk;
}

static bool enter_all(struct race *race, struct fault *fault)
{
	const struct number_list *links = &race->cell->options->links;
	unsigned int most_links = 0;

	for (size_t i = 0; i < links->count; i++)
		most_links = MAX(most_links, links->values[i]);
	for (size_t first = 0; first < ARRAY_SIZE(race->lengths); first += SET_FRAMES)
		cell_deal(race->cell, race->lengths + first);
	race->ports = trunk_ports_open(race->lengths, ARRAY_SIZE(race->lengths), most_links, fault);
	if (!race->ports)
		return false;
	for (size_t i = 0; i < links->count; i++)
		if (!enter(race, links->values[i], false, fault) ||
		    (gateway_encapsulates(race->cell) &&
		     !enter(race, links->values[i], true, fault)))
			return false;
	return true;
}

static bool run_rounds(struct race *race, struct fault *fault)
{
	const uint64_t deadline_ms = clock_ms() + race->count * race->cell->options->milliseconds;

	while (race->rounds < MIN_ROUNDS ||
	       (race->rounds < MAX_ROUNDS && clock_ms() < deadline_ms)) {
		for (struct entrant *each = race->entrants; each < race->entrants + race->count;
		     each++) {
			double ticks[TRUNK_PASSES];

			if (!trunk_run(each->trunk, ticks, fault))
				return false;
			for (enum trunk_pass pass = 0; pass < TRUNK_PASSES; pass++)
				each->ns[pass][race->rounds] = ticks[pass] * timing_ns_per_tick();
		}
		race->cycle_ns[race->rounds++] = timing_ns_per_cycle();
	}
	return true;
}

static void add_row(struct race *race, struct entrant *entrant, enum op op, struct report *report)
{
	const enum trunk_pass pass = op == OP_SEAL ? TRUNK_SEAL : TRUNK_OPEN;
	const enum trunk_pass bare = op == OP_SEAL ? TRUNK_SWAP_CLEAR : TRUNK_SWAP_SECURE;
	const double ns = fifth_percentile(entrant->ns[pass], race->rounds);
	const double bare_ns = fifth_percentile(entrant->ns[bare], race->rounds);
	json_t *row = report_row(race->cell, op_name(op), race->cell->kernels[0]);

	row_set_speed(row, race->cell, ns, fifth_percentile(race->cycle_ns, race->rounds));
	json_object_update_new(row, json_pack("{si si sb ss}", "workers", entrant->plan.workers,
					      "links", entrant->plan.links, "encapsulate",
					      entrant->plan.encapsulate, "peer", "macswap"));
	row_set_number(row, "peer_ns_per_frame", bare_ns);
	row_set_number(row, "ratio", bare_ns / ns);
	row_set_number(row, "median_ratio",
		       paired_ratio(entrant->ns[bare], entrant->ns[pass], race->rounds));
	row_set_number(row, "ratio_to_first",
		       paired_ratio(race->entrants[0].ns[pass], entrant->ns[pass], race->rounds));
	report_add(report, row);
}

static bool measure(const struct cell *cell, struct report *report, struct fault *fault)
{
	struct race *race =
		calloc(1, sizeof(*race) + 2 * cell->options->links.count * sizeof(struct entrant));

	if (!race)
		return fault_set(fault, "out of memory");
	race->cell = cell;

	const bool good = enter_all(race, fault) && run_rounds(race, fault);

	for (size_t i = 0; i < race->count; i++) {
		for (enum op op = OP_SEAL; good && op < OP_COUNT; op++)
			add_row(race, &race->entrants[i], op, report);
		trunk_destroy(race->entrants[i].trunk);
	}
	trunk_ports_close(race->ports);
	free(race);
	return good;
}

const struct benchmark forward_benchmark = {
	.columns =
		(const struct column[]){
			{"links", "VLANs", 5, 0},
			{"encapsulate", "encap", -5, 0},
			{"op", "op", -4, 0},
			{"ns_per_frame", "ns", 8, 1},
			{"mpps", "Mpps", 6, 2},
			{"gbps", "Gb/s", 6, 1},
			{"ratio_to_first", "of first", 8, 2},
			{"ratio", "ratio", 5, 2},
			{"median_ratio", "median", 6, 2},
			{"peer_ns_per_frame", "macswap ns", 10, 1},
			{0},
		},
	.note = "Per clear frame, between net_null devices with no NIC: the 5th percentile of\n"
		"samples taken in turn. Frames to be opened are first copied into their mbufs, as\n"
		"a NIC would. The ratio is to one core that only swaps the same frames' "
		"addresses." MEDIAN_NOTE,
	.runs_workers = true,
	.measure = measure,
};
