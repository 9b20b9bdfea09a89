#include "src/bench/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "src/bench/candidate.h"
#include "src/bench/gateway.h"
#include "src/bench/timing.h"
#include "src/common/clock.h"

enum {
	FORGED_FRAME = 5,
	FRAMES_PER_SC = 6, /* In a sample, so that the caches have settled by its second half. */
	/* After a pause in AVX-512 code, an Ice Lake needs up to 100 us to regain its speed. */
	WARM_UP_NS = 150000,
};

struct entry {
	struct candidate candidate;
	double ns[OP_COUNT][MAX_ROUNDS];
};

struct comparison {
	struct workbench bench;
	const struct cell *cell;
	size_t bursts; /* In a sample. */
	uint8_t *tape; /* Those, between sealing and opening. */
	struct rivals rivals;
	uint64_t deadline_ms;
	size_t rounds;
	double cycle_ns[MAX_ROUNDS];
	size_t count;
	struct entry entries[MAX_KERNELS + MAX_RIVALS]; /* Kernels first. */
};

/* Of the frames before their ICVs, and of the ICVs. */
struct digests {
	uint64_t bodies;
	uint64_t icvs;
};

static uint64_t fold(uint64_t digest, const uint8_t *start, const uint8_t *end)
{
	while (start < end)
		digest = (digest ^ *start++) * 0x100000001b3;
	return digest;
}

static struct digests digest_frames(const struct workbench *bench)
{
	struct digests digests = {1, 1};

	for (const struct message *each = bench->messages;
	     each < bench->messages + MACSEC_BURST_MAX; each++) {
		digests.bodies = fold(digests.bodies, each->aad, each->icv);
		digests.icvs = fold(digests.icvs, each->icv, each->icv + MACSEC_ICV_BYTES);
	}
	return digests;
}

/* @return Whether it opens what it sealed, and no forgery. */
static bool round_trip(const struct candidate *candidate, struct workbench *bench,
		       const uint16_t *lengths, struct digests *sealed)
{
	for (size_t i = 0; i < MACSEC_BURST_MAX * bench->stride; i++)
		bench->buffers[i] = (uint32_t)i * 0x9e3779b1 >> 24;
	bench->dice = 1;
	for (unsigned int sc = 0; sc < bench->cell->scs; sc++)
		candidate->last_pns[sc] = 240;
	candidate_lay_out(candidate, bench, lengths);

	uint64_t plain = digest_frames(bench).bodies;
	bool good = candidate_run(candidate, bench, false) == 0;

	*sealed = digest_frames(bench);
	good = good && candidate_run(candidate, bench, true) == 0 &&
	       digest_frames(bench).bodies == plain && candidate_run(candidate, bench, false) == 0;
	bench->messages[FORGED_FRAME].icv[0] ^= 1;
	return good && candidate_run(candidate, bench, true) == 1;
}

static bool agree(struct comparison *comparison, const struct candidate *reference,
		  struct fault *fault)
{
	const char *suite = comparison->cell->suite->name;
	uint16_t lengths[SET_FRAMES];
	struct digests want, got;

	cell_deal(comparison->cell, lengths);
	round_trip(reference, &comparison->bench, lengths, &want);
	for (size_t i = 0; i < comparison->count; i++) {
		const struct candidate *each = &comparison->entries[i].candidate;
		bool own_tag = each->rival && each->rival->own_tag;

		if (!round_trip(each, &comparison->bench, lengths, &got))
			return fault_set(fault, "%s: %s does not open exactly what it sealed",
					 suite, candidate_name(each));
		if (got.bodies != want.bodies || (!own_tag && got.icvs != want.icvs))
			return fault_set(fault, "%s: %s and %s give different bytes", suite,
					 candidate_name(each), candidate_name(reference));
	}
	return true;
}

/* The suite's plainest kernel is the reference, since some suites have no rival. */
static bool check_output(struct comparison *comparison, struct fault *fault)
{
	struct candidate reference = {0};
	const struct macsec_kernel *kernel;

	for (size_t i = 0; (kernel = macsec_kernel_at(comparison->cell->suite, i)); i++)
		reference.kernel = kernel;

	bool good = candidate_create(&reference, &comparison->bench)
			    ? agree(comparison, &reference, fault)
			    : fault_set(fault, "out of memory");

	candidate_destroy(&reference, &comparison->bench);
	return good;
}

/* Puts each kernel, whose bytes have been checked, into a SecY that hears its own frames too. */
static bool enter_secys(struct comparison *comparison, struct fault *fault)
{
	struct cell cell = *comparison->cell;

	for (size_t i = 0; i < cell.kernel_count; i++) {
		struct candidate *candidate = &comparison->entries[i].candidate;

		cell.kernels[0] = candidate->kernel;
		if (!(candidate->secy = gateway_secy(&cell, 0, 0, cell.scs)))
			return fault_set(fault, "out of memory");
	}
	return true;
}

static bool enter_all(struct comparison *comparison, struct fault *fault)
{
	const struct cell *cell = comparison->cell;

	comparison->bursts = roundup(FRAMES_PER_SC * cell->scs, 2 * SET_FRAMES) / MACSEC_BURST_MAX;
	if (!workbench_create(&comparison->bench, cell) ||
	    !(comparison->tape =
		      calloc(comparison->bursts, workbench_saved_bytes(&comparison->bench))))
		return fault_set(fault, "out of memory");
	rivals_find(&comparison->rivals, cell->suite, cell->encrypt);
	for (size_t i = 0; i < cell->kernel_count; i++)
		comparison->entries[comparison->count++].candidate.kernel = cell->kernels[i];
	for (size_t i = 0; i < comparison->rivals.count; i++)
		comparison->entries[comparison->count++].candidate.rival =
			&comparison->rivals.list[i];
	for (size_t i = 0; i < comparison->count; i++)
		if (!candidate_create(&comparison->entries[i].candidate, &comparison->bench))
			return fault_set(fault, "%s: cannot set up the keys of %s",
					 cell->suite->name,
					 candidate_name(&comparison->entries[i].candidate));
	return check_output(comparison, fault) &&
	       (cell->options->command != COMMAND_SECY || enter_secys(comparison, fault));
}

struct comparison *comparison_create(const struct cell *cell, struct fault *fault)
{
	struct comparison *comparison =
		aligned_alloc(_Alignof(struct comparison), sizeof(*comparison));

	if (!comparison) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	memset(comparison, 0, sizeof(*comparison));
	comparison->cell = cell;
	if (cell->suite && !enter_all(comparison, fault)) {
		comparison_destroy(comparison);
		return NULL;
	}
	comparison->deadline_ms = clock_ms() + cell->options->milliseconds;
	return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++)
		candidate_destroy(&comparison->entries[i].candidate, &comparison->bench);
	workbench_destroy(&comparison->bench);
	free(comparison->tape);
	free(comparison);
}

bool comparison_goes_on(const struct comparison *comparison)
{
	return comparison->rounds < MIN_ROUNDS ||
	       (comparison->rounds < MAX_ROUNDS && clock_ms() < comparison->deadline_ms);
}

/* Adds the time for the workbench's burst to @p ns. @return false if a frame failed. */
static bool time_burst(struct workbench *bench, const struct candidate *candidate, enum op op,
		       double *ns)
{
	if (bench->cell->options->cold)
		candidate_chill(candidate, bench);
	cpu_finish_stores();

	const uint64_t start = cpu_ticks();
	const unsigned int failed = candidate_run(candidate, bench, op == OP_OPEN);

	*ns += timing_ns_between(start, cpu_ticks());
	return failed == 0;
}

/*
 * Seals all the bursts before it opens any, or opening would find the keys that sealing has just
 * brought into the cache. Only the second half of each pass counts.
 */
static bool play(struct comparison *comparison, struct entry *entry)
{
	const size_t half = comparison->bursts / 2;
	struct workbench *bench = &comparison->bench;
	const uint8_t *next = comparison->tape;
	uint8_t *end = comparison->tape;
	double ns[OP_COUNT][2] = {0};
	uint16_t lengths[SET_FRAMES];
	bool good = true;

	bench->unvisited = comparison->cell->scs;
	for (size_t i = 0; i < comparison->bursts; i++) {
		const size_t first = i * MACSEC_BURST_MAX % SET_FRAMES;

		if (first == 0)
			cell_deal(comparison->cell, lengths);
		candidate_lay_out(&entry->candidate, bench, lengths + first);
		good &= time_burst(bench, &entry->candidate, OP_SEAL, &ns[OP_SEAL][i / half]);
		end = workbench_save(bench, end);
	}
	for (size_t i = 0; i < comparison->bursts; i++) {
		next = workbench_restore(bench, next);
		good &= time_burst(bench, &entry->candidate, OP_OPEN, &ns[OP_OPEN][i / half]);
	}
	for (enum op op = OP_SEAL; op < OP_COUNT; op++)
		entry->ns[op][comparison->rounds] = ns[op][1] / (double)(half * MACSEC_BURST_MAX);
	return good;
}

/* The last play counts. Those before it bring the code back, and wake the vector units. */
static bool take_sample(struct comparison *comparison, struct entry *entry)
{
	const uint64_t end = clock_ns() + WARM_UP_NS;
	bool good;

	do
		good = play(comparison, entry);
	while (good && clock_ns() < end);
	return good;
}

bool comparison_round(struct comparison *comparison, struct fault *fault)
{
	for (size_t i = 0; i < comparison->count; i++)
		if (!take_sample(comparison, &comparison->entries[i]))
			return fault_set(fault, "%s: %s failed on a good frame",
					 comparison->cell->suite->name,
					 candidate_name(&comparison->entries[i].candidate));
	comparison->cycle_ns[comparison->rounds++] = timing_ns_per_cycle();
	return true;
}

const double *comparison_samples(const struct comparison *comparison, size_t kernel, enum op op)
{
	return comparison->entries[kernel].ns[op];
}

void comparison_describe(const struct comparison *comparison, json_t *row, enum op op,
			 const double *samples)
{
	const size_t rounds = comparison->rounds;
	const double our_ns = fifth_percentile(samples, rounds);
	json_t *times = json_object(), *versions = json_object(), *ratios = json_object();
	const struct rival *best = NULL;
	double best_ns = NAN, least_ratio = NAN;

	for (const struct entry *each = comparison->entries + comparison->cell->kernel_count;
	     each < comparison->entries + comparison->count; each++) {
		const struct rival *rival = each->candidate.rival;
		const double ns = fifth_percentile(each->ns[op], rounds);
		const double ratio = paired_ratio(each->ns[op], samples, rounds);

		row_set_number(times, rival->name, ns);
		row_set_number(ratios, rival->name, ratio);
		json_object_set_new(versions, rival->name, json_string(rival->version));
		least_ratio = fmin(least_ratio, ratio);
		if (!best || ns < best_ns) {
			best = rival;
			best_ns = ns;
		}
	}
	row_set_speed(row, comparison->cell, our_ns,
		      fifth_percentile(comparison->cycle_ns, rounds));
	row_set_number(row, "peer_ns_per_frame", best_ns);
	row_set_number(row, "ratio", best_ns / our_ns);
	row_set_number(row, "median_ratio", least_ratio);
	json_object_update_new(
		row, json_pack("{ss? ss? so so so}", "peer", best ? best->name : NULL,
			       "peer_version", best ? best->version : NULL, "peers", times,
			       "peer_versions", versions, "peer_median_ratios", ratios));
}
