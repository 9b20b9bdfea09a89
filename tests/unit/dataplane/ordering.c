/*
 * However many workers share one flow, a receiver with a window of 0 must lose none of it.
 *
 * For ThreadSanitizer, which must see inside DPDK's rings, configure with
 *     -Db_sanitize=thread -Dc_args='-DRTE_FORCE_INTRINSICS -DRTE_USE_C11_MEM_MODEL'
 */
#include "src/dataplane/eal/eal.h"
#include "src/dataplane/harness/harness.h"
#include "tests/unit/unit.h"

enum {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__) || EMULATED
	FRAMES = 40000, /* Each byte costs many times as much. */
#else
	FRAMES = 1000000,
#endif
	MOST_WORKERS = 4,
};

static struct macsec_secy *create_secy(uint64_t sci)
{
	struct macsec_settings settings =
		macsec_settings_default(macsec_suite_find("gcm-aes-128"), sci);

	settings.window = 0;
	settings.replay = true;

	struct macsec_secy *secy = macsec_secy_create(&settings);

	assert_non_null(secy);
	return secy;
}

/* Workers sleep, since there may be more of them than CPUs. */
static struct harness_outcome send_frames(unsigned int workers, uint64_t frames, uint64_t lowest_pn)
{
	static const uint16_t lengths[] = {60, 1514};
	const uint64_t sender = 0x0200000000010001, receiver = 0x0200000000020001;
	const struct harness_stream stream = {
		.lengths = lengths, .length_count = ARRAY_SIZE(lengths), .frames = frames};
	const struct harness_plan plan = {.secys = {create_secy(sender), create_secy(receiver)},
					  .workers = workers,
					  .longest_frame = 1514,
					  .sleep = true};
	struct macsec_sa_params params = {.key = "a test key", .pn = 1};
	struct harness_outcome outcome = {0};
	struct fault fault;

	assert_int_equal(macsec_secy_add_tx_sa(plan.secys[0], &params), 0);
	params.pn = lowest_pn;
	assert_int_equal(macsec_secy_add_rx_sa(plan.secys[1], sender, &params), 0);

	struct harness *harness = harness_create(&plan, &fault);

	if (!harness || !harness_run_stream(harness, &stream, &outcome, &fault))
		fail_msg("%s", fault.text);
	harness_destroy(harness);
	macsec_secy_destroy(plan.secys[0]);
	macsec_secy_destroy(plan.secys[1]);
	return outcome;
}

static void expect_all_in_order(unsigned int workers)
{
	struct harness_outcome outcome = send_frames(workers, FRAMES, 1);

	assert_int_equal(outcome.refused, 0);
	assert_int_equal(outcome.wrong, 0);
	assert_int_equal(outcome.delivered, FRAMES);
	assert_int_equal(outcome.delivered_bytes, FRAMES / 2 * (60 + 1514));
}

TEST(one_worker_keeps_order)
{
	expect_all_in_order(1);
}

TEST(two_workers_keep_order)
{
	expect_all_in_order(2);
}

TEST(four_workers_keep_order)
{
	expect_all_in_order(MOST_WORKERS);
}

TEST(the_harness_notices_late_frames)
{
	struct harness_outcome outcome = send_frames(2, 1000, 101);

	assert_int_equal(outcome.refused, 100);
	assert_int_equal(outcome.delivered, 900);
}

TEST(the_harness_notices_a_changed_frame)
{
	uint8_t frame[100];

	harness_frame_write(frame, sizeof(frame), 7);
	assert_int_equal(harness_frame_number(frame, sizeof(frame)), 7);
	assert_int_equal(harness_frame_number(frame, sizeof(frame) - 1), 0);
	for (size_t i = 0; i < sizeof(frame); i++) {
		frame[i] ^= 1;
		assert_int_not_equal(harness_frame_number(frame, sizeof(frame)), 7);
		frame[i] ^= 1;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_worker_keeps_order),
		cmocka_unit_test(two_workers_keep_order),
		cmocka_unit_test(four_workers_keep_order),
		cmocka_unit_test(the_harness_notices_late_frames),
		cmocka_unit_test(the_harness_notices_a_changed_frame),
	};
	struct fault fault;

	if (!harness_start_eal(MOST_WORKERS, NULL, false, &fault)) {
		print_error("%s\n", fault.text);
		return 1;
	}

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	eal_stop();
	return failed;
}
