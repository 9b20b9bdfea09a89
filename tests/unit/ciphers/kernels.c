/*
 * Every kernel that this CPU runs, against the model and against the others of its suite.
 *
 *     test_kernels [SUITE-PATTERN [KERNEL-PATTERN [SEED]]]
 *
 * The suite's last kernel seals each frame alone. A digest ties those bytes to the model, and each
 * kernel must then produce them from whole bursts that lie against guard pages.
 */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <sodium.h>

#include "tests/unit/ciphers/corpus.h"
#include "tests/unit/unit.h"

enum {
	PAGE = 4096,
	SLOT_BYTES = 3 * PAGE,
	MARGIN = 64,
	CANARY = 0xa5,
	MAX_KERNELS = 16,
	MAX_CASES = 512,
	DIGEST_BYTES = 16,
};

enum placement {
	AFTER_GUARD,
	BEFORE_GUARD,
	ANYWHERE,
};

struct test_case {
	char name[64];
	const struct macsec_suite *suite;
	const struct corpus_group *group;
};

static const char *kernel_pattern = "*";
static uint64_t seed, dice;
static struct corpus corpus;
static struct macsec_scratch *scratch;
static uint8_t sealed[MACSEC_BURST_MAX][MACSEC_MAX_FRAME_BYTES];
static uint8_t *slots[MACSEC_BURST_MAX]; /* Each has a guard page on both sides. */
static struct macsec_frame frames[MACSEC_BURST_MAX];
static struct macsec_frame **pointers_end; /* A guard page follows. */
static struct key *keys[MAX_KERNELS];
static size_t key_count;
static const struct key *running; /* Still set if a kernel faults. */

static uint8_t *map_guarded(size_t bytes)
{
	uint8_t *mapping =
		mmap(NULL, bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(mapping, MAP_FAILED);
	assert_int_equal(mprotect(mapping + PAGE, bytes, PROT_READ | PROT_WRITE), 0);
	return mapping + PAGE;
}

static size_t key_bytes(const struct key *key)
{
	return sizeof(*key) + key->kernel->state_bytes;
}

static void drop_keys(void)
{
	for (; key_count > 0; key_count--)
		munmap(keys[key_count - 1], key_bytes(keys[key_count - 1]));
}

/* Keys share pages, so one that is to be read-only moves to pages of its own. */
static void add_key(const struct macsec_kernel *kernel)
{
	struct key *key = key_create(corpus.suite, kernel, corpus.sci, &corpus.params);

	assert_non_null(key);
	assert_in_range(key_count, 0, MAX_KERNELS - 1);

	void *copy = mmap(NULL, key_bytes(key), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	assert_ptr_not_equal(copy, MAP_FAILED);
	keys[key_count++] = memcpy(copy, key, key_bytes(key));
	assert_int_equal(mprotect(copy, key_bytes(key), PROT_READ), 0);
	key_destroy(key);
}

/* Not macsec_kernel_at(), which would hide a kernel that fails its self-test. */
static void expand_keys(void)
{
	const struct macsec_kernel *last = NULL;

	drop_keys();
	for (const struct macsec_kernel *const *kernel = corpus.suite->kernels; *kernel; kernel++) {
		if (!kernel_runs_here(*kernel))
			continue;
		last = *kernel;
		if (fnmatch(kernel_pattern, last->name, 0) == 0)
			add_key(last);
	}
	if (!last)
		skip();
	add_key(last);
}

static size_t body_bytes(unsigned int i)
{
	return corpus.frames[i].aad_bytes + corpus.frames[i].text_bytes;
}

static void seal_each_alone(void)
{
	running = keys[key_count - 1];
	for (unsigned int i = 0; i < corpus.count; i++) {
		const struct sample *sample = &corpus.frames[i];
		struct macsec_frame frame = {.data = sealed[i],
					     .aad_bytes = sample->aad_bytes,
					     .text_bytes = sample->text_bytes,
					     .pn = sample->pn};

		memcpy(sealed[i], sample->bytes, body_bytes(i));
		assert_int_equal(key_seal(running, (struct macsec_frame *[]){&frame}, 1, scratch),
				 0);
	}
}

static uint8_t *margin_start(unsigned int i)
{
	return frames[i].data - slots[i] > MARGIN ? frames[i].data - MARGIN : slots[i];
}

static uint8_t *margin_end(unsigned int i)
{
	uint8_t *end = frames[i].data + body_bytes(i) + MACSEC_ICV_BYTES;

	return slots[i] + SLOT_BYTES - end > MARGIN ? end + MARGIN : slots[i] + SLOT_BYTES;
}

/* The fields that a kernel may not rely on hold noise. */
static struct macsec_frame **lay_out(enum placement placement, bool from_sealed)
{
	struct macsec_frame **pointers = pointers_end - corpus.count;

	for (unsigned int i = 0; i < corpus.count; i++) {
		const struct sample *sample = &corpus.frames[i];
		size_t length = body_bytes(i) + MACSEC_ICV_BYTES;
		size_t starts[] = {0, SLOT_BYTES - length, MARGIN + random_below(&dice, 64)};

		random_fill(&dice, &frames[i], sizeof(frames[i]));
		frames[i].data = slots[i] + starts[placement];
		frames[i].aad_bytes = sample->aad_bytes;
		frames[i].text_bytes = sample->text_bytes;
		frames[i].pn = sample->pn;
		memset(margin_start(i), CANARY, margin_end(i) - margin_start(i));
		if (from_sealed)
			memcpy(frames[i].data, sealed[i], length);
		else
			memcpy(frames[i].data, sample->bytes, body_bytes(i));
		pointers[i] = &frames[i];
	}
	return pointers;
}

static void expect_bytes(const char *what, unsigned int i, const uint8_t *got, const uint8_t *want,
			 size_t length)
{
	size_t at = 0;

	if (memcmp(got, want, length) == 0)
		return;
	while (got[at] == want[at])
		at++;
	fail_msg("frame %u: %s: byte %td is %02x, not %02x", i, what, got + at - frames[i].data,
		 got[at], want[at]);
}

static void expect_margins_intact(unsigned int i)
{
	const uint8_t *end = frames[i].data + body_bytes(i) + MACSEC_ICV_BYTES;
	uint8_t canary[MARGIN];

	memset(canary, CANARY, sizeof(canary));
	expect_bytes("written before", i, margin_start(i), canary,
		     frames[i].data - margin_start(i));
	expect_bytes("written after", i, end, canary, margin_end(i) - end);
}

static void check_seal(enum placement placement)
{
	assert_int_equal(key_seal(running, lay_out(placement, false), corpus.count, scratch), 0);
	for (unsigned int i = 0; i < corpus.count; i++) {
		expect_bytes("sealed unlike the last kernel's lone frame", i, frames[i].data,
			     sealed[i], body_bytes(i) + MACSEC_ICV_BYTES);
		expect_margins_intact(i);
	}
}

/* Flips one bit of the header, the ICV, the PN, or anywhere. */
static void damage(struct macsec_frame *frame)
{
	unsigned int length = frame->aad_bytes + frame->text_bytes + MACSEC_ICV_BYTES;
	uint8_t bit = 1 << random_below(&dice, 8);

	switch (random_below(&dice, 4)) {
	case 0:
		frame->data[random_below(&dice, 28)] ^= bit;
		break;
	case 1:
		frame->data[length - 1 - random_below(&dice, MACSEC_ICV_BYTES + 1)] ^= bit;
		break;
	case 2:
		frame->pn ^= UINT64_C(1) << random_below(&dice, corpus.suite->pn_bits);
		break;
	default:
		frame->data[random_below(&dice, length)] ^= bit;
	}
}

/* Seals some of the frames anew under another key, and opens them all in one call. */
static uint32_t open_mixed(struct macsec_frame **pointers, uint32_t damaged)
{
	struct macsec_sa_params params = corpus.params;
	const void *states[MACSEC_BURST_MAX];

	params.key[0] ^= 1;
	params.salt[0] ^= 1;

	struct key *other = key_create(corpus.suite, running->kernel, ~corpus.sci, &params);
	struct key *judge =
		key_create(corpus.suite, keys[key_count - 1]->kernel, ~corpus.sci, &params);

	for (unsigned int i = 0; i < corpus.count; i++) {
		const bool is_others = !(damaged >> i & 1) && random_below(&dice, 2);

		states[i] = is_others ? other->state : running->state;
		if (is_others) {
			memcpy(frames[i].data, corpus.frames[i].bytes, body_bytes(i));
			assert_int_equal(key_seal(judge, &pointers[i], 1, scratch), 0);
		}
	}

	const uint32_t failed = keys_open(running->kernel, states, pointers, corpus.count,
					  random_below(&dice, 2), scratch);

	key_destroy(other);
	key_destroy(judge);
	return failed;
}

static void check_open(enum placement placement, bool with_damage, bool mixed)
{
	static const uint8_t zeros[MACSEC_MAX_FRAME_BYTES];
	struct macsec_frame **pointers = lay_out(placement, true);
	uint32_t damaged = 0;

	for (unsigned int i = 0; with_damage && i < corpus.count; i++) {
		if (random_below(&dice, 4) == 0) {
			damage(&frames[i]);
			damaged |= UINT32_C(1) << i;
		}
	}

	uint32_t failed = mixed ? open_mixed(pointers, damaged)
				: key_open(running, pointers, corpus.count, scratch);

	if (failed != damaged)
		fail_msg("frames %#x failed to open, but %#x were damaged", failed, damaged);
	for (unsigned int i = 0; i < corpus.count; i++) {
		if (damaged >> i & 1)
			expect_bytes("plaintext left", i, frame_text(&frames[i]), zeros,
				     frames[i].text_bytes ? frames[i].text_bytes + MACSEC_ICV_BYTES
							  : 0);
		else
			expect_bytes("opened wrongly", i, frames[i].data, corpus.frames[i].bytes,
				     body_bytes(i));
		expect_margins_intact(i);
	}
}

/* The pinned groups, which have every length, meet both guard pages. The rest take turns. */
static void check_burst(const struct key *key)
{
	running = key;
	if (corpus.new_key)
		random_fill(&dice, scratch->bytes, sizeof(scratch->bytes));
	if (corpus.group->pinned) {
		check_seal(AFTER_GUARD);
		check_seal(BEFORE_GUARD);
	} else {
		check_seal(random_below(&dice, 3));
	}
	for (int mixed = false; mixed <= (key->kernel->open_mixed != NULL); mixed++) {
		if (corpus.group->pinned) {
			check_open(AFTER_GUARD, false, mixed);
			check_open(BEFORE_GUARD, true, mixed);
		} else {
			check_open(random_below(&dice, 3), random_below(&dice, 2), mixed);
		}
	}
}

static void expect_model_digest(const char *name, crypto_generichash_state *hash)
{
	FILE *file = fopen("tests/unit/ciphers/digests.txt", "r");
	uint8_t digest[DIGEST_BYTES];
	char hex[2 * DIGEST_BYTES + 1], want[128], line[128];
	bool found = false;

	assert_non_null(file);
	crypto_generichash_final(hash, digest, sizeof(digest));
	snprintf(want, sizeof(want), "%s %s\n", name,
		 sodium_bin2hex(hex, sizeof(hex), digest, sizeof(digest)));
	while (!found && fgets(line, sizeof(line), file))
		found = strcmp(line, want) == 0;
	fclose(file);
	if (!found)
		fail_msg("the kernels agree with each other, but not with the model's digest");
}

static void run_case(void **state)
{
	const struct test_case *test = *state;
	crypto_generichash_state hash;

	dice = seed;
	crypto_generichash_init(&hash, NULL, 0, DIGEST_BYTES);
	corpus_start(&corpus, test->suite, test->group, seed);
	while (corpus_next(&corpus)) {
		if (corpus.new_key)
			expand_keys();
		seal_each_alone();
		for (unsigned int i = 0; test->group->pinned && i < corpus.count; i++)
			crypto_generichash_update(&hash, sealed[i],
						  body_bytes(i) + MACSEC_ICV_BYTES);
		for (size_t i = 0; i + 1 < key_count; i++)
			check_burst(keys[i]);
		running = NULL;
	}
	if (test->group->pinned)
		expect_model_digest(test->name, &hash);
}

static int describe_failure(void **state)
{
	(void)state;
	if (running) {
		print_error("kernel %s, burst %u; frame:aad+text@pn", running->kernel->name,
			    corpus.bursts);
		for (unsigned int i = 0; i < corpus.count; i++)
			print_error(" %u:%u+%u@%" PRIx64, i, corpus.frames[i].aad_bytes,
				    corpus.frames[i].text_bytes, corpus.frames[i].pn);
		print_error("\n");
	}
	running = NULL;
	drop_keys();
	return 0;
}

static int set_up(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		slots[i] = map_guarded(SLOT_BYTES);
	pointers_end = (struct macsec_frame **)(map_guarded(PAGE) + PAGE);
	scratch = macsec_scratch_create();
	return scratch && sodium_init() >= 0 ? 0 : -1;
}

static int tear_down(void **state)
{
	(void)state;
	macsec_scratch_destroy(scratch);
	return 0;
}

int main(int argc, char **argv)
{
	static struct test_case cases[MAX_CASES];
	static struct CMUnitTest tests[MAX_CASES];
	const struct macsec_suite *suite;
	const struct corpus_group *group;
	size_t count = 0;

	kernel_pattern = argc > 2 ? argv[2] : "*";
	seed = argc > 3 ? strtoull(argv[3], NULL, 0) : 0;
	for (size_t i = 0; (suite = macsec_suite_at(i)); i++) {
		if (argc > 1 && fnmatch(argv[1], suite->name, 0) != 0)
			continue;
		for (size_t j = 0; (group = corpus_group_at(j)) && count < MAX_CASES; j++) {
			struct test_case *test = &cases[count];

			corpus_start(&corpus, suite, group, seed);
			if (!corpus_next(&corpus))
				continue;
			*test = (struct test_case){.suite = suite, .group = group};
			snprintf(test->name, sizeof(test->name), "%s %s", suite->name, group->name);
			tests[count++] = (struct CMUnitTest){test->name, run_case, NULL,
							     describe_failure, test};
		}
	}
	if (count == 0 || count == MAX_CASES) {
		fprintf(stderr, "%s\n", count ? "raise MAX_CASES" : "no suite matches");
		return 2;
	}
	return _cmocka_run_group_tests("kernels", tests, count, set_up, tear_down);
}
