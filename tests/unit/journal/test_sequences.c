/*
 * Two gateways go through every sequence of an operator's actions up to a depth, and through seeded
 * longer ones. After each action both send, and an attacker plays all frames so far to both. An
 * observer excuses only what docs/journal.md names as limits.
 *
 * To go deeper than CI does: test_journal_sequences DEPTH SEEDS.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/journal/box.h"
#include "tests/unit/unit.h"

/* Each edit is undone by doing it again. */
enum action {
	SWAP_FILE_OF_A,
	SWAP_FILE_OF_B,
	SWAP_BOTH_FILES,
	CUT_WIRE,
	CRASH_B,
	LAST_OF_SWAPS = CRASH_B,

	SWAP_KEYS,
	REPLACE_KEYS,
	CHANGE_SSCI,
	MISTYPE_TX_PN,
	MISTYPE_TX_SALT,
	FAIL_DISK,
	FIRST_HARMLESS,

	CHANGE_SCI = FIRST_HARMLESS,
	MISTYPE_RX_PN,
	MISTYPE_RX_SALT,
	RESET_RX,
	RESTART_A,
	CRASH_A,
	FALL_SILENT,
	ACTION_COUNT,
};

static const char *const action_names[ACTION_COUNT] = {
	"swap A's file",
	"swap B's file",
	"swap both files",
	"cut or restore the wire",
	"crash B",
	"swap the keys",
	"replace the keys",
	"change an SSCI",
	"mistype A's tx pn",
	"mistype A's tx salt",
	"fail or restore A's disk",
	"change an SCI",
	"mistype A's rx pn",
	"mistype A's rx salt",
	"reset-rx at A",
	"restart A",
	"crash A",
	"stop or resume traffic",
};

#if EMULATED
#define DEPTH 2
#elif defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
#define DEPTH 3
#else
#define DEPTH 4
#endif

enum way {
	BY_RELOAD,
	BY_RESTART,
	BY_CRASH,
	WAY_COUNT
};

static const struct setup {
	const char *cipher;
	bool send_sci;
	bool one_key; /* For both directions. */
} setups[] = {
	{"gcm-aes-xpn-128", false, false},
	{"gcm-aes-xpn-128", true, true},
	{"gcm-aes-128", true, false},
	{"gcm-aes-128", false, true},
};

enum {
	MAX_STEPS = 24,
	FRAME_BYTES = 60,
	MISTYPED_PN = 1000000000,
	GAP = 1 << 24, /* The manual's. */
	SENDERS = 64,
};

struct recording {
	uint8_t bytes[MACSEC_HEADROOM + FRAME_BYTES + MACSEC_TAILROOM];
	uint32_t length;
	unsigned int from;
	unsigned int sender; /* See sender_of(). */
	uint64_t pn;
	bool verified[2];
	bool remembered[2];
	bool may_repeat[2];
	bool unsaved[2];
};

static struct world {
	const struct setup *setup;
	bool salted;
	bool strict; /* No repeated nonce is excused. */
	bool done[ACTION_COUNT];
	bool harmed;
	struct box boxes[2];
	bool listed_to_receive[2][SENDERS];
	size_t step_count;
	enum action steps[MAX_STEPS];
	enum way ways[MAX_STEPS];
	size_t frame_count;
} world;

static struct recording frames[2 * (MAX_STEPS + 1)];
static struct macsec_scratch *scratch;
static unsigned int depth = DEPTH, seed_count = EMULATED ? 500 : 20000;
static uint64_t sequence_count, delivery_count, excused_count;

static void fail_with(const char *what)
{
	static const char *const ways[] = {"reload", "restart", "crash"};

	for (size_t i = 0; i < world.step_count; i++)
		print_error("%s (edits by %s)\n", action_names[world.steps[i]],
			    ways[world.ways[i]]);
	fail_msg("setup %td: %s", world.setup - setups, what);
}

/* What one end sends with, in the files as first written but for the edits that both ends get. */
static struct channel_text channel_of(unsigned int end)
{
	bool second_key = !world.setup->one_key && end != world.done[SWAP_KEYS];

	return (struct channel_text){
		.sci = 0x0200000000000001 + (end ?: 2 * world.done[CHANGE_SCI]) * UINT64_C(0x10000),
		.sa = {.key = {second_key + 2 * world.done[REPLACE_KEYS]},
		       .ssci = end ?: 2 * world.done[CHANGE_SSCI],
		       .pn = 1},
	};
}

static struct site_file file_of(unsigned int box)
{
	unsigned int end = box ^ world.done[SWAP_FILE_OF_A + box] ^ world.done[SWAP_BOTH_FILES];
	struct site_file file = {channel_of(end), channel_of(!end)};

	if (box == 0) {
		file.tx.sa.pn = world.done[MISTYPE_TX_PN] ? MISTYPED_PN : 1;
		file.rx.sa.pn = world.done[MISTYPE_RX_PN] ? MISTYPED_PN : 1;
		/* Such a salt maps a PN onto its neighbour's nonce. One key has one salt. */
		file.tx.sa.salt[11] = world.done[MISTYPE_TX_SALT];
		file.rx.sa.salt[11] = world.done[MISTYPE_RX_SALT];
		if (world.setup->one_key)
			file.tx.sa.salt[11] = file.rx.sa.salt[11] = world.done[MISTYPE_TX_SALT];
	}
	return file;
}

/* A number for each key, SSCI or SCI, and salt. The salt is its lowest bit. */
static unsigned int sender_of(const struct channel_text *channel)
{
	unsigned int id = world.salted ? channel->sa.ssci : channel->sci >> 16 & 3;

	return (channel->sa.key[0] * 4 + id) * 2 + (world.salted && channel->sa.salt[11]);
}

/* Limit: what a box accepted since it last wrote its journal may be replayed once. */
static void lose_unsaved(unsigned int box)
{
	for (struct recording *frame = frames; frame < frames + world.frame_count; frame++) {
		frame->may_repeat[box] |= frame->unsaved[box];
		frame->remembered[box] &= !frame->unsaved[box];
	}
}

static void save(unsigned int box)
{
	box_save(&world.boxes[box]);
	for (size_t i = 0; !world.boxes[box].disk_fails && i < world.frame_count; i++)
		frames[i].unsaved[box] = false;
}

static void apply(unsigned int box, enum way way)
{
	struct site_file file = file_of(box);

	if (way != BY_CRASH)
		save(box);
	if (way != BY_RELOAD) {
		lose_unsaved(box);
		(way == BY_CRASH ? box_crash : box_stop)(&world.boxes[box]);
	}
	if (box_load(&world.boxes[box], &file) && !world.boxes[box].disk_fails)
		world.listed_to_receive[box][sender_of(&file.rx)] = true;
	world.harmed |= !world.boxes[box].secy;
}

/* Limit: reset-rx lets in again what the peer sent. */
static void reset_rx(void)
{
	struct box *box = &world.boxes[0];

	if (!box->secy)
		return;
	box_reset_rx(box);
	for (struct recording *frame = frames; frame < frames + world.frame_count; frame++)
		frame->may_repeat[0] |= frame->sender == sender_of(&box->in_force.rx);
}

static bool is_same(const struct channel_text *a, const struct channel_text *b)
{
	return a->sci == b->sci && a->sa.ssci == b->sa.ssci && a->sa.pn == b->sa.pn &&
	       a->sa.key[0] == b->sa.key[0] && a->sa.salt[11] == b->sa.salt[11];
}

static void act(enum action action, enum way way)
{
	world.ways[world.step_count] = way;
	world.steps[world.step_count++] = action;
	world.done[action] = !world.done[action];
	world.harmed |= action < FIRST_HARMLESS && action != CRASH_B;
	switch (action) {
	case CUT_WIRE:
	case FALL_SILENT:
		break;
	case FAIL_DISK:
		world.boxes[0].disk_fails = world.done[FAIL_DISK];
		break;
	case RESET_RX:
		reset_rx();
		break;
	case RESTART_A:
		apply(0, BY_RESTART);
		break;
	case CRASH_A:
	case CRASH_B:
		apply(action == CRASH_B, BY_CRASH);
		break;
	default:
		for (unsigned int box = 0; box < 2; box++) {
			struct site_file file = file_of(box);

			if (!world.boxes[box].secy ||
			    !is_same(&file.tx, &world.boxes[box].in_force.tx) ||
			    !is_same(&file.rx, &world.boxes[box].in_force.rx))
				apply(box, way);
		}
	}
}

/* Limit: a box knows no sender that it never listed, nor PNs far beyond any that it heard. */
static bool could_not_know(const struct recording *frame, const struct recording *earlier)
{
	unsigned int box = frame->from;
	uint64_t heard_pn = 0;

	for (const struct recording *each = frames; each < frame; each++)
		if (each->sender == earlier->sender && each->remembered[box] && each->pn > heard_pn)
			heard_pn = each->pn;
	return !world.strict && earlier->from != box && !earlier->remembered[box] &&
	       (!world.listed_to_receive[box][earlier->sender] ||
		frame->sender != earlier->sender || earlier->pn > heard_pn + GAP / 2);
}

static void check_nonce(const struct recording *frame)
{
	for (const struct recording *earlier = frames; earlier < frame; earlier++) {
		if (earlier->sender / 2 != frame->sender / 2 ||
		    (earlier->pn ^ earlier->sender % 2) != (frame->pn ^ frame->sender % 2))
			continue;
		if (!could_not_know(frame, earlier))
			fail_with("a nonce was used twice");
		excused_count++;
	}
}

static void send_from(unsigned int from)
{
	struct box *box = &world.boxes[from];
	struct recording *recording = &frames[world.frame_count];
	struct macsec_frame frame = {recording->bytes + MACSEC_HEADROOM, .length = FRAME_BYTES};
	static struct macsec_counters counters;

	*recording = (struct recording){.from = from, .sender = sender_of(&box->in_force.tx)};
	frame.data[FRAME_BYTES - 1] = world.frame_count;
	macsec_protect(box->secy, &frame, 1, scratch, &counters);
	if (!macsec_verdict_passes(frame.verdict))
		return;
	memmove(recording->bytes, frame.data, frame.length);
	recording->length = frame.length;
	recording->pn = frame.pn;
	world.frame_count++;
	check_nonce(recording);
}

static void play_to(unsigned int box, struct recording *recording)
{
	uint8_t bytes[sizeof(recording->bytes)];
	struct macsec_frame frame = {memcpy(bytes, recording->bytes, sizeof(bytes)),
				     .length = recording->length};
	bool had_stopped = box_has_stopped(&world.boxes[box]);
	bool delivered = box_receive(&world.boxes[box], &frame, scratch);

	if (recording->from == box && box_has_stopped(&world.boxes[box]) && !had_stopped)
		fail_with("a reflection stopped a key");
	if (!delivered)
		return;
	if (recording->from == box)
		fail_with("a frame came back to the LAN that sent it");
	if (recording->verified[box] && !recording->may_repeat[box])
		fail_with("a frame was delivered twice");
	recording->verified[box] = recording->remembered[box] = recording->unsaved[box] = true;
	recording->may_repeat[box] = false;
	delivery_count++;
}

/* Refusing everything would keep every promise, so a link with nothing wrong must also work. */
static void check_delivery(size_t first_new)
{
	if (world.harmed || world.done[MISTYPE_RX_PN] || world.done[MISTYPE_RX_SALT])
		return;
	if (world.frame_count != first_new + 2 || !frames[first_new].verified[1] ||
	    !frames[first_new + 1].verified[0])
		fail_with("a corrected link does not work");
}

static void pass_traffic(void)
{
	const size_t first_new = world.frame_count;

	if (world.done[FALL_SILENT])
		return;
	for (unsigned int box = 0; box < 2; box++) {
		save(box);
		if (world.boxes[box].secy)
			send_from(box);
	}
	for (unsigned int box = 0; !world.done[CUT_WIRE] && box < 2; box++)
		for (size_t i = 0; world.boxes[box].secy && i < world.frame_count; i++)
			play_to(box, &frames[i]);
	check_delivery(first_new);
}

static void begin(const struct setup *setup, bool strict)
{
	const struct macsec_suite *suite = macsec_suite_find(setup->cipher);

	world = (struct world){.setup = setup, .salted = suite->pn_bits > 32, .strict = strict};
	for (unsigned int box = 0; box < 2; box++) {
		world.boxes[box].settings = macsec_settings_default(suite, 0);
		world.boxes[box].settings.send_sci = setup->send_sci;
		apply(box, BY_RELOAD);
	}
}

static void end(void)
{
	for (unsigned int box = 0; box < 2; box++) {
		box_crash(&world.boxes[box]);
		free(world.boxes[box].disk);
		free(world.boxes[box].archive);
	}
	sequence_count++;
}

static void try_all(const struct setup *setup, enum way way, unsigned int actions,
		    unsigned int steps)
{
	uint64_t plans = 1;

	for (unsigned int step = 0; step < steps; step++)
		plans *= actions;
	for (uint64_t plan = 0; plan < plans; plan++) {
		begin(setup, actions < ACTION_COUNT);
		for (uint64_t step = 0, rest = plan; step < steps; step++, rest /= actions) {
			act(rest % actions, way);
			pass_traffic();
		}
		end();
	}
}

static void report(void)
{
	print_message("# %" PRIu64 " sequences, %" PRIu64 " frames delivered, %" PRIu64
		      " nonces excused\n",
		      sequence_count, delivery_count, excused_count);
	assert_true(delivery_count > sequence_count);
	sequence_count = delivery_count = excused_count = 0;
}

TEST(no_sequence_of_actions_repeats_a_nonce_or_a_frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(setups); i++)
		for (enum way way = 0; way < WAY_COUNT; way++)
			try_all(&setups[i], way, ACTION_COUNT, depth);
	report();
}

TEST(swapping_files_needs_no_excuse_even_if_no_frame_ever_arrives)
{
	for (size_t i = 0; i < ARRAY_SIZE(setups); i++)
		for (enum way way = 0; !setups[i].one_key && way < WAY_COUNT; way++)
			try_all(&setups[i], way, LAST_OF_SWAPS + 1, depth + 2);
	report();
}

TEST(nor_does_a_long_sequence_that_mixes_reloads_restarts_and_crashes)
{
	for (unsigned int seed = 0; seed < seed_count; seed++) {
		srandom(seed);
		begin(&setups[seed % ARRAY_SIZE(setups)], false);
		while (world.step_count < MAX_STEPS) {
			act(random() % ACTION_COUNT, random() % WAY_COUNT);
			pass_traffic();
		}
		end();
	}
	report();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_sequence_of_actions_repeats_a_nonce_or_a_frame),
		cmocka_unit_test(swapping_files_needs_no_excuse_even_if_no_frame_ever_arrives),
		cmocka_unit_test(nor_does_a_long_sequence_that_mixes_reloads_restarts_and_crashes),
	};

	if (argc == 3) {
		depth = strtoul(argv[1], NULL, 0);
		seed_count = strtoul(argv[2], NULL, 0);
	}
	scratch = macsec_scratch_create();

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	macsec_scratch_destroy(scratch);
	return failures;
}
