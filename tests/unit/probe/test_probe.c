/* Two ends' probes across a simulated carrier, in simulated time. */
#include <stdlib.h>

#include "src/probe/probe.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

enum {
	INTERVAL_US = 10000,
	SECOND_US = 1000000,
	STEP_US = 50,
	FULL_FRAME = 1514,
	MOST_IN_FLIGHT = 256,
};

struct end {
	struct probes probes;
	struct probe_facts facts;
	uint64_t due_us;
	bool stalled;

	/* The carrier, towards this end. */
	bool cut;
	unsigned int loss_percent;
	size_t longest;
	uint64_t delay_us;
	size_t first, count;
	struct flight {
		uint64_t due_us;
		size_t length;
		uint8_t frame[FULL_FRAME];
	} flights[MOST_IN_FLIGHT];
};

static struct end a, b;
static uint64_t now_us;
static unsigned int seed;

static struct end *peer_of(const struct end *end)
{
	return end == &a ? &b : &a;
}

static uint64_t sci_of(const struct end *end)
{
	return end == &a ? 0x0200000000010001 : 0x0200000000020001;
}

static void carry(void *sender, const uint8_t *frame, size_t length, bool bare)
{
	struct end *to = peer_of(sender);

	(void)bare;
	if (to->cut || length > to->longest || (unsigned int)rand_r(&seed) % 100 < to->loss_percent)
		return;
	assert_true(to->count < MOST_IN_FLIGHT);

	struct flight *flight = &to->flights[(to->first + to->count++) % MOST_IN_FLIGHT];

	flight->due_us = now_us + to->delay_us;
	flight->length = length;
	memcpy(flight->frame, frame, length);
}

static void configure(struct end *end, uint32_t interval_ms, bool working)
{
	const struct probe_settings settings = {sci_of(end), interval_ms, FULL_FRAME,
						.peer_count = 1, .peers = {sci_of(peer_of(end))}};

	probes_configure(&end->probes, &settings, working, now_us);
	end->due_us = 0;
}

static void step(struct end *end)
{
	for (; !end->stalled && end->count > 0 && end->flights[end->first].due_us <= now_us;
	     end->count--) {
		struct flight *flight = &end->flights[end->first];

		end->facts.heard_us = now_us;
		probes_receive(&end->probes, flight->frame, flight->length,
			       &(struct probe_origin){sci_of(peer_of(end)), now_us, true});
		end->first = (end->first + 1) % MOST_IN_FLIGHT;
		end->due_us = 0;
	}
	if (!end->stalled && now_us >= end->due_us) {
		end->due_us = probes_advance(&end->probes, &end->facts, now_us);
		assert_true(end->due_us > now_us);
	}
}

static void run_for(uint64_t span_us)
{
	for (const uint64_t end_us = now_us + span_us; now_us < end_us; now_us += STEP_US) {
		step(&a);
		step(&b);
	}
}

static void expect(enum path_state at_a, enum path_state at_b)
{
	assert_int_equal(a.probes.continuity.state, at_a);
	assert_int_equal(b.probes.continuity.state, at_b);
}

static uint64_t losses(void)
{
	return a.probes.counters[PROBE_LOSSES] + b.probes.counters[PROBE_LOSSES];
}

static void start(uint32_t a_ms, uint32_t b_ms, uint64_t delay_us)
{
	now_us = 1000 * (uint64_t)SECOND_US;
	seed = 1;
	for (struct end *end = &a; end; end = end == &a ? &b : NULL) {
		memset(end, 0, sizeof(*end));
		end->probes = (struct probes){.send = carry, .context = end};
		end->longest = FULL_FRAME;
		end->delay_us = delay_us;
		configure(end, end == &a ? a_ms : b_ms, false);
	}
	run_for(2 * SECOND_US);
	expect(PATH_UP, PATH_UP);
}

TEST(a_cut_is_known_at_both_ends_within_three_and_a_half_intervals)
{
	static const struct {
		bool to_a, to_b;
		enum path_state at_a, at_b;
	} cuts[] = {
		{true, true, PATH_SILENT, PATH_SILENT},
		{true, false, PATH_SILENT, PATH_ONE_WAY},
		{false, true, PATH_ONE_WAY, PATH_SILENT},
	};

	start(10, 10, 500);
	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		for (uint64_t phase_us = 0; phase_us < INTERVAL_US; phase_us += 350) {
			run_for(INTERVAL_US + phase_us);
			a.cut = cuts[i].to_a;
			b.cut = cuts[i].to_b;
			run_for(2 * INTERVAL_US);
			expect(PATH_UP, PATH_UP);
			run_for(3 * INTERVAL_US / 2);
			expect(cuts[i].at_a, cuts[i].at_b);
			run_for(10 * INTERVAL_US);
			expect(cuts[i].at_a, cuts[i].at_b);
			a.cut = b.cut = false;
			run_for(INTERVAL_US + 2000);
			expect(PATH_UP, PATH_UP);
		}
	}
}

TEST(a_lost_lan_and_a_stop_are_told_at_once)
{
	start(10, 10, 500);
	b.facts.lan_down = true;
	b.due_us = 0;
	run_for(1000);
	expect(PATH_FAR_LAN_DOWN, PATH_UP);
	run_for(3 * SECOND_US);
	expect(PATH_FAR_LAN_DOWN, PATH_UP);
	b.facts.lan_down = false;
	run_for(INTERVAL_US + 1000);
	expect(PATH_UP, PATH_UP);

	probes_leave(&b.probes);
	b.stalled = b.cut = true;
	run_for(1000);
	expect(PATH_PEER_STOPPED, PATH_UP);
	run_for(SECOND_US);
	expect(PATH_PEER_STOPPED, PATH_UP);
}

TEST(a_carrier_that_loses_a_tenth_raises_no_alarm)
{
	start(10, 10, 500);
	a.loss_percent = b.loss_percent = 10;
	for (int second = 0; second < 300; second++) {
		run_for(SECOND_US);
		assert_false(probes_see_black_hole(&a.probes));
	}
	assert_int_equal(losses(), 0);
}

TEST(any_verified_frame_is_a_sign_of_life_and_only_a_check_ends_a_silence)
{
	start(10, 10, 500);
	a.cut = true;
	for (int i = 0; i < 1000; i++) {
		a.facts.heard_us = now_us;
		run_for(1000);
	}
	assert_int_equal(losses(), 0);
	run_for(4 * INTERVAL_US);
	a.facts.heard_us = now_us;
	run_for(2 * INTERVAL_US);
	expect(PATH_SILENT, PATH_ONE_WAY);
}

TEST(a_gateway_that_is_behind_excuses_silence_for_a_second)
{
	start(10, 10, 500);
	a.cut = a.facts.behind = true;
	run_for(SECOND_US);
	expect(PATH_UP, PATH_UP);
	run_for(4 * INTERVAL_US);
	expect(PATH_SILENT, PATH_ONE_WAY);
}

TEST(a_pause_of_both_ends_raises_no_alarm)
{
	start(10, 10, 500);
	a.stalled = b.stalled = true;
	run_for(20 * INTERVAL_US);
	a.stalled = b.stalled = false;
	run_for(SECOND_US);
	assert_int_equal(losses(), 0);
}

TEST(ends_that_differ_stay_up_and_a_cut_is_still_noticed)
{
	static const uint32_t peers_ms[] = {0, 100, 1000};

	for (size_t i = 0; i < ARRAY_SIZE(peers_ms); i++) {
		start(10, peers_ms[i], 500);
		run_for(5 * SECOND_US);
		assert_int_equal(losses(), 0);
		assert_int_equal(a.probes.continuity.replies_only, peers_ms[i] == 0);
		b.cut = true;
		run_for(3500 * (peers_ms[i] ?: 10));
		assert_int_not_equal(a.probes.continuity.state, PATH_UP);
	}
}

TEST(probes_begin_on_a_long_path_without_an_alarm)
{
	start(0, 0, 100000);
	configure(&a, 10, true);
	run_for(3 * SECOND_US);
	configure(&b, 10, true);
	run_for(3 * SECOND_US);
	assert_int_equal(losses(), 0);
	assert_in_range(a.probes.loopback.rtt_us, 200000, 200000 + 2 * STEP_US);
}

static void hear_check(uint64_t from, bool lan_down)
{
	uint8_t frame[CFM_CHECK_BYTES];

	cfm_write_check(frame, from, sci_of(&a), &(struct cfm_check){1, 10, .lan_down = lan_down});
	probes_receive(&a.probes, frame, sizeof(frame), &(struct probe_origin){from, now_us, true});
}

TEST(a_group_is_up_while_one_peer_is_fit)
{
	const uint64_t third = 0x0200000000030001;

	start(10, 10, 500);
	hear_check(third, true);
	hear_check(third, false);
	hear_check(third, true);
	expect(PATH_UP, PATH_UP);
	hear_check(third, false);
	hear_check(sci_of(&b), true);
	expect(PATH_UP, PATH_UP);
	hear_check(third, true);
	expect(PATH_FAR_LAN_DOWN, PATH_UP);
}

TEST(a_black_hole_is_seen_within_five_seconds_and_its_trials_are_excused)
{
	start(10, 10, 500);
	b.longest = FULL_FRAME - 1;
	run_for(5 * SECOND_US);
	assert_true(probes_see_black_hole(&a.probes) && probes_see_black_hole(&b.probes));
	assert_in_range(b.probes.loopback.trials_lost, 10, 15);
	assert_int_equal(a.probes.loopback.trials_lost, 0);
	b.longest = FULL_FRAME;
	run_for(2 * SECOND_US);
	assert_false(probes_see_black_hole(&a.probes) || probes_see_black_hole(&b.probes));
}

/* A trial and its escort, as the end with this SCI would send them to A. */
static void make_trial(uint64_t from, uint32_t transaction, struct flight made[2])
{
	memset(&b, 0, sizeof(b));
	b.probes = (struct probes){carry, &b, .settings.sci = from,
				   .loopback.transaction = transaction};
	a.first = a.count = 0;
	probes_echo(&b.probes, &(struct echo){1, sci_of(&a), FULL_FRAME, true}, now_us);
	assert_int_equal(a.count, 2);
	memcpy(made, a.flights, 2 * sizeof(*made));
}

static void hear(uint64_t from, struct flight flight)
{
	probes_receive(&a.probes, flight.frame, flight.length,
		       &(struct probe_origin){from, now_us, true});
}

TEST(each_peer_of_a_group_escorts_its_own_trials)
{
	const uint64_t second = sci_of(&b), third = 0x0200000000030001;
	struct flight of_second[2], of_third[2];

	start(0, 0, 500);
	make_trial(second, 100, of_second);
	make_trial(third, 200, of_third);
	hear(second, of_second[0]);
	hear(third, of_third[0]);
	hear(second, of_second[1]);
	hear(third, of_third[1]);
	assert_int_equal(a.probes.loopback.trials_lost, 0);

	make_trial(third, 100, of_third);
	hear(third, of_third[1]);
	assert_int_equal(a.probes.loopback.trials_lost, 1);
}

TEST(an_echo_has_its_own_round_trip)
{
	start(0, 0, 700);
	b.longest = 1000;
	probes_echo(&a.probes, &(struct echo){1, sci_of(&b), 1000, false}, now_us);
	probes_echo(&a.probes, &(struct echo){2, sci_of(&b), 1001, true}, now_us);
	assert_int_equal(probes_echo_time(&a.probes, 1), 0);
	run_for(INTERVAL_US);
	assert_int_equal(probes_echo_time(&a.probes, 1), 1400);
	assert_int_equal(probes_echo_time(&a.probes, 2), 0);
	assert_int_equal(probes_echo_time(&a.probes, 3), 0);
}

TEST(malformed_frames_are_refused)
{
#define HEAD "020000000001 020000000002 8902"
	static const struct {
		const char *name, *hex;
		bool valid;
	} cases[] = {
		{"the shortest loopback", HEAD "00030004 00000001", true},
		{"an unknown TLV", HEAD "00030004 00000001 1f0001aa 00", true},
		{"a longer body", HEAD "01030006 00000001 aaaa 00", true},
		{"half a header", HEAD "0003", false},
		{"a cut body", HEAD "00030004 000000", false},
		{"a short body", HEAD "00030003 00000001", false},
		{"a check with a loopback's body", HEAD "00010204 00000001", false},
		{"a link trace", HEAD "00050004 00000001", false},
		{"half a TLV's header", HEAD "00030004 00000001 0300", false},
		{"a TLV past the end", HEAD "00030004 00000001 030002aa", false},
		{"from a group", "020000000001 030000000002 8902 00030004 00000001", false},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint8_t frame[64];
		struct cfm_message message;

		if (cfm_parse(frame, from_hex(cases[i].hex, frame, sizeof(frame)), &message) !=
		    cases[i].valid)
			fail_msg("%s", cases[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_is_known_at_both_ends_within_three_and_a_half_intervals),
		cmocka_unit_test(a_lost_lan_and_a_stop_are_told_at_once),
		cmocka_unit_test(a_carrier_that_loses_a_tenth_raises_no_alarm),
		cmocka_unit_test(
			any_verified_frame_is_a_sign_of_life_and_only_a_check_ends_a_silence),
		cmocka_unit_test(a_gateway_that_is_behind_excuses_silence_for_a_second),
		cmocka_unit_test(a_pause_of_both_ends_raises_no_alarm),
		cmocka_unit_test(ends_that_differ_stay_up_and_a_cut_is_still_noticed),
		cmocka_unit_test(probes_begin_on_a_long_path_without_an_alarm),
		cmocka_unit_test(a_group_is_up_while_one_peer_is_fit),
		cmocka_unit_test(
			a_black_hole_is_seen_within_five_seconds_and_its_trials_are_excused),
		cmocka_unit_test(each_peer_of_a_group_escorts_its_own_trials),
		cmocka_unit_test(an_echo_has_its_own_round_trip),
		cmocka_unit_test(malformed_frames_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
