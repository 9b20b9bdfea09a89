#include "src/bench/gateway.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <net/ethernet.h>

#include "src/common/array.h"
#include "src/secy/external.h"

enum {
	FRAME_SETS = 64 /* More lengths than a branch predictor remembers. */
};

static bool add_sas(struct macsec_secy *secy, unsigned int sender, unsigned int first_peer,
		    unsigned int peer_count)
{
	struct macsec_sa_params params;

	for (unsigned int peer = first_peer; peer < first_peer + peer_count; peer++) {
		uint64_t sci = cell_sender(peer, &params);

		if (macsec_secy_add_rx_sa(secy, sci, &params) != 0)
			return false;
	}
	cell_sender(sender, &params);
	return macsec_secy_add_tx_sa(secy, &params) == 0;
}

struct macsec_secy *gateway_secy(const struct cell *cell, unsigned int sender,
				 unsigned int first_peer, unsigned int peer_count)
{
	struct macsec_sa_params params;
	struct macsec_settings settings = macsec_settings_default(
		cell->suite ? cell->suite : macsec_suite_at(0), cell_sender(sender, &params));

	settings.kernel = cell->kernels[0];
	settings.max_frame_bytes =
		gateway_encapsulates(cell) ? ETH_FRAME_LEN : MACSEC_MAX_FRAME_BYTES;
	settings.encrypt = cell->encrypt;
	settings.protect = cell->suite != NULL;
	settings.validate = cell->suite ? MACSEC_VALIDATE_STRICT : MACSEC_VALIDATE_NULL;

	struct macsec_secy *secy = macsec_secy_create(&settings);

	if (secy && cell->options->offload)
		secy_keep_copies(secy);
	if (secy && !add_sas(secy, sender, first_peer, peer_count)) {
		macsec_secy_destroy(secy);
		return NULL;
	}
	return secy;
}

struct harness_plan gateway_plan(const struct cell *cell)
{
	return (struct harness_plan){
		.workers = cell->options->workers,
		.longest_frame = cell_longest_bytes(cell),
		.carrier.encapsulate = gateway_encapsulates(cell),
		.sleep = cell->options->sleep,
		.offload = cell->options->offload,
	};
}

static bool send_stream(struct trial *trial, const struct cell *cell, struct harness *harness,
			struct fault *fault)
{
	const struct harness_outcome *outcome = &trial->outcome;
	double seconds = cell->options->milliseconds / 1e3;
	uint16_t lengths[FRAME_SETS * SET_FRAMES];
	struct harness_stream stream = {
		.lengths = lengths,
		.length_count = ARRAY_SIZE(lengths),
		.frames_per_second = trial->mbps * 1e6 / 8 / cell_mean_bytes(cell),
		.frames = INT32_MAX, /* Within every suite's PNs. */
		.until_loss = trial->until_loss,
		.express_every = trial->express_every,
		.sample_room = trial->sample_room,
	};

	if (trial->mbps > 0)
		stream.frames = (uint64_t)fmin(ceil(stream.frames_per_second * seconds), INT32_MAX);
	else
		stream.seconds = seconds;
	for (size_t i = 0; i < FRAME_SETS; i++)
		cell_deal(cell, lengths + i * SET_FRAMES);
	for (enum harness_stage stage = 0; stage < HARNESS_STAGES; stage++)
		stream.latency_ns[stage] = trial->latency_ns[stage];
	trial->shared_workers = harness_shares_workers(harness);
	if (!harness_run_stream(harness, &stream, &trial->outcome, fault))
		return false;
	return (outcome->wrong == 0 && outcome->refused == 0) ||
	       fault_set(fault, "%" PRIu64 " frames came out wrong, and %" PRIu64 " were refused",
			 outcome->wrong, outcome->refused);
}

/* A polling worker takes all of its CPU, unless something else wants it too. */
static void warn_if_disturbed(const struct trial *trial, const struct cell *cell)
{
	static bool warned;

	if (warned || cell->options->sleep || trial->outcome.seconds < 0.02 ||
	    trial->outcome.cpu_share > 0.8)
		return;
	warned = true;
	warnx("the workers got only %.0f%% of their CPUs, which adds latency and loss; "
	      "stop other programs, or use fewer --workers",
	      100 * trial->outcome.cpu_share);
}

bool trial_run(struct trial *trial, const struct cell *cell, struct fault *fault)
{
	struct harness_plan plan = gateway_plan(cell);
	struct harness *harness = NULL;

	plan.carrier.rate = (uint64_t)(trial->rate_mbps * 1e6);
	plan.secys[0] = gateway_secy(cell, 0, 1, 1);
	plan.secys[1] = gateway_secy(cell, 1, 0, 1);
	if (plan.secys[0] && plan.secys[1])
		harness = harness_create(&plan, fault);
	else
		fault_set(fault, "out of memory");

	bool good = harness && send_stream(trial, cell, harness, fault);

	if (good)
		warn_if_disturbed(trial, cell);
	harness_destroy(harness);
	macsec_secy_destroy(plan.secys[0]);
	macsec_secy_destroy(plan.secys[1]);
	return good;
}

json_t *trial_row(const struct trial *trial, const struct cell *cell, const char *test)
{
	const struct harness_outcome *outcome = &trial->outcome;
	uint64_t lost = outcome->offered - outcome->delivered;
	json_t *row = report_row(cell, NULL, cell->kernels[0]);

	json_object_update_new(
		row, json_pack("{ss si sb ss sI sI}", "test", test, "workers",
			       cell->options->workers, "shared_workers", trial->shared_workers,
			       "idle", cell->options->sleep ? "sleep" : "poll", "offered_frames",
			       (json_int_t)outcome->offered, "lost_frames", (json_int_t)lost));
	json_object_set_new(row, "encapsulate", json_boolean(gateway_encapsulates(cell)));
	row_set_number(row, "offered_mbps", trial->mbps > 0 ? trial->mbps : NAN);
	row_set_number(row, "carried_mbps", trial_carried_mbps(trial));
	row_set_number(row, "carried_mpps", (double)outcome->delivered / outcome->seconds / 1e6);
	row_set_number(row, "loss_percent", 100 * (double)lost / (double)outcome->offered);
	row_set_number(row, "cpu_percent", 100 * outcome->cpu_share);
	row_set_number(row, "busy_percent", 100 * outcome->busy_share);
	return row;
}
