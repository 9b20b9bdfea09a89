/* The replay window, the recovery of 64-bit PNs, and finding a sender that is far ahead. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/secy/resync.h"
#include "tests/unit/secy/fixture.h"

static struct packet packet;
static struct resync_sample sample;
static struct evidence evidence;

/* Takes a frame through the passes as a worker does. */
static enum macsec_verdict receive(struct macsec_secy *secy, uint64_t pn)
{
	packet_protected(&packet, settings_for(secy->settings.suite->name, SCI_A), pn, 60);
	packet.frame.verdict = MACSEC_PENDING;
	if (secy_parse(secy, &packet.frame, 1).suspect)
		resync_offer(&sample, &packet.frame);
	secy_open(secy, &packet.frame, 1, scratch);
	secy_accept(secy, &packet.frame, 1);
	secy_count(secy, &packet.frame, 1, &counters, &evidence);
	return packet.frame.verdict;
}

TEST(recovery_takes_the_upper_half_from_the_lowest_pn)
{
	static const struct {
		uint64_t lowest_pn;
		uint32_t wire_pn;
		uint64_t want;
	} cases[] = {
		{0x0ffffffc0, 0x00000005, 0x100000005}, {0x0ffffffc0, 0xfffffff0, 0x0fffffff0},
		{0x100000010, 0x00000005, 0x100000005}, {0x100000010, 0xfffffff0, 0x1fffffff0},
		{0x180000010, 0x7ffffff0, 0x27ffffff0}, {0x1ffffffff, 0x80000000, 0x180000000},
		{UINT64_MAX, 0x00000001, 0x000000001},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(replay_recover_pn(cases[i].lowest_pn, cases[i].wire_pn),
				 cases[i].want);
}

TEST(the_window_has_exact_edges_and_rejects_duplicates)
{
	struct macsec_settings settings = settings_for("gcm-aes-xpn-128", SCI_B);
	const uint64_t base = (UINT64_C(1) << 32) - 95;

	settings.window = 10;

	struct macsec_secy *secy = receiver(settings, base);

	expect_verdict("first", receive(secy, base + 100), MACSEC_IN_OK);
	expect_verdict("just inside", receive(secy, base + 91), MACSEC_IN_OK);
	expect_verdict("just outside", receive(secy, base + 90), MACSEC_IN_LATE);
	expect_verdict("low half 0", receive(secy, base + 95), MACSEC_IN_OK);
	expect_verdict("duplicate", receive(secy, base + 91), MACSEC_IN_LATE);
	expect_verdict("duplicate of the highest", receive(secy, base + 100), MACSEC_IN_LATE);
	secy->settings.replay = false;
	expect_verdict("duplicate, unprotected", receive(secy, base + 100), MACSEC_IN_OK);
	macsec_secy_destroy(secy);
}

TEST(the_last_pn_is_accepted_once)
{
	struct macsec_secy *narrow = receiver(settings_for("gcm-aes-128", SCI_B), 1);
	struct macsec_secy *wide = receiver(settings_for("gcm-aes-xpn-128", SCI_B), UINT64_MAX - 1);

	expect_verdict("32 bits", receive(narrow, UINT32_MAX), MACSEC_IN_OK);
	expect_verdict("32 bits again", receive(narrow, UINT32_MAX), MACSEC_IN_LATE);
	expect_verdict("64 bits", receive(wide, UINT64_MAX), MACSEC_IN_OK);
	expect_verdict("64 bits again", receive(wide, UINT64_MAX), MACSEC_IN_LATE);
	expect_verdict("wrapped", receive(wide, 1), MACSEC_IN_LATE);
	macsec_secy_destroy(narrow);
	macsec_secy_destroy(wide);
}

/* A flag for every PN there ever was. */
struct naive_window {
	uint64_t next_pn, lowest_pn, floor_pn;
	bool *seen;
};

static bool naive_accept(struct naive_window *naive, uint64_t window, uint64_t pn)
{
	if (naive->next_pn > window && naive->next_pn - window > naive->lowest_pn)
		naive->lowest_pn = naive->next_pn - window;
	if (pn < naive->lowest_pn || pn <= naive->floor_pn || naive->seen[pn])
		return false;
	naive->seen[pn] = true;
	if (pn >= naive->next_pn)
		naive->next_pn = pn + 1;
	if (naive->next_pn > window && naive->next_pn - window > naive->lowest_pn)
		naive->lowest_pn = naive->next_pn - window;
	return true;
}

static void compare_step(struct rx_state *state, struct naive_window *naive, uint32_t window)
{
	uint64_t back = random_below(window + 3), ahead = random_below(100) ? 3 : 3 * window + 200;
	uint64_t pn = random_below(2) && naive->next_pn > back
			      ? naive->next_pn - back
			      : naive->next_pn + random_below(ahead);
	bool accepted = !replay_is_late(state, window, pn) && replay_accept(state, window, pn);

	if (accepted != naive_accept(naive, window, pn))
		fail_msg("PN %" PRIu64 " with window %u: accepted %d", pn, window, accepted);
}

TEST(the_window_agrees_with_a_naive_model_while_its_size_and_its_floor_change)
{
	static const uint32_t windows[] = {0, 1, 2, 63, 64, 65, 127, 128, 129, 1000, 4096};

	for (unsigned int run = 0; run < 60; run++) {
		struct naive_window naive = {1, 1, 0, calloc(1 << 21, sizeof(bool))};
		struct rx_state *state = rx_state_create(0);

		for (unsigned int phase = 0; phase < 12; phase++) {
			uint32_t window = windows[random_below(ARRAY_SIZE(windows))];

			assert_true(replay_reserve(state, window));
			naive.floor_pn = random_below(3) ? 0 : naive.lowest_pn + random_below(300);
			rx_state_set_floor(state, naive.floor_pn);
			for (unsigned int step = 0; step < 1000; step++)
				compare_step(state, &naive, window);
		}
		assert_int_equal(rx_state_verified_pn(state), naive.next_pn - 1);
		rx_state_release(state);
		free(naive.seen);
	}
}

TEST(late_frames_tell_reordering_from_replay)
{
	struct macsec_secy *secy = receiver(settings_for("gcm-aes-128", SCI_B), 1);
	static const uint64_t pns[] = {1, 2, 4, 5, 6, 3, 2};

	evidence = (struct evidence){0};
	for (size_t i = 0; i < ARRAY_SIZE(pns); i++)
		receive(secy, pns[i]);
	assert_int_equal(evidence.reordered, 1);
	assert_int_equal(evidence.window_needed, 4);
	assert_int_equal(evidence.replayed, 1);
	macsec_secy_destroy(secy);
}

TEST(the_window_needed_does_not_depend_on_the_rest_of_the_burst)
{
	struct macsec_secy *secy = receiver(settings_for("gcm-aes-128", SCI_B), 1);
	static struct packet packets[MACSEC_BURST_MAX];
	struct macsec_frame frames[MACSEC_BURST_MAX];

	/* 2, 1, 4, 3, ... */
	for (unsigned int i = 0; i < MACSEC_BURST_MAX; i++) {
		packet_protected(&packets[i], settings_for("gcm-aes-128", SCI_A), (i ^ 1) + 1, 60);
		frames[i] = packets[i].frame;
		frames[i].verdict = MACSEC_PENDING;
	}
	evidence = (struct evidence){0};
	secy_parse(secy, frames, MACSEC_BURST_MAX);
	secy_open(secy, frames, MACSEC_BURST_MAX, scratch);
	secy_accept(secy, frames, MACSEC_BURST_MAX);
	secy_count(secy, frames, MACSEC_BURST_MAX, &counters, &evidence);
	assert_int_equal(evidence.reordered, MACSEC_BURST_MAX / 2);
	assert_int_equal(evidence.window_needed, 2);
	assert_int_equal(evidence.replayed, 0);
	macsec_secy_destroy(secy);
}

TEST(a_pn_missed_before_the_senders_restart_is_not_reordered)
{
	struct macsec_secy *secy = receiver(settings_for("gcm-aes-128", SCI_B), 1);

	evidence = (struct evidence){0};
	receive(secy, 6);
	receive(secy, 1 << 18);
	receive(secy, 1);
	assert_int_equal(evidence.reordered, 0);
	assert_int_equal(evidence.replayed, 1);
	macsec_secy_destroy(secy);
}

/* @return How many searches it took until a frame was accepted again, or 0 if 20 did not do. */
static unsigned int searches_to_follow(uint64_t lowest_pn, uint64_t pn)
{
	struct macsec_secy *secy = receiver(settings_for("gcm-aes-xpn-128", SCI_B), lowest_pn);
	unsigned int searches = 0;
	uint64_t sci;

	memset(&sample, 0, sizeof(sample));
	while (searches <= 20 && receive(secy, pn++) != MACSEC_IN_OK) {
		if (!resync_waiting(&sample))
			continue;
		searches++;
		if (resync_search(&sample, secy, 16, scratch, &sci))
			expect_verdict("the sample itself", receive(secy, pn - 1), MACSEC_IN_LATE);
	}
	macsec_secy_destroy(secy);
	return searches % 21;
}

TEST(a_sender_is_found_again_ahead_but_never_behind)
{
	const uint64_t half = UINT64_C(1) << 32;

	assert_int_equal(searches_to_follow(1000, half + 2000), 1);
	assert_int_equal(searches_to_follow(1000, 7 * half + 5), 1); /* It looks late. */
	assert_int_equal(searches_to_follow(half - 10, half + half / 2 + 5), 1);
	assert_int_equal(searches_to_follow(1000, 50 * half), 6);
	assert_int_equal(searches_to_follow(5 * half + 1000, 4 * half + 2000), 0);
	assert_int_equal(searches_to_follow(UINT64_MAX - 1000, half + 5), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recovery_takes_the_upper_half_from_the_lowest_pn),
		cmocka_unit_test(the_window_has_exact_edges_and_rejects_duplicates),
		cmocka_unit_test(the_last_pn_is_accepted_once),
		cmocka_unit_test(
			the_window_agrees_with_a_naive_model_while_its_size_and_its_floor_change),
		cmocka_unit_test(late_frames_tell_reordering_from_replay),
		cmocka_unit_test(the_window_needed_does_not_depend_on_the_rest_of_the_burst),
		cmocka_unit_test(a_pn_missed_before_the_senders_restart_is_not_reordered),
		cmocka_unit_test(a_sender_is_found_again_ahead_but_never_behind),
	};

	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
