/* How long a fault is reported, and how long PNs are expected to last. */
#include <math.h>

#include "src/link/carrier_loss.h"
#include "src/link/symptoms.h"
#include "tests/unit/unit.h"

static const struct evidence no_evidence;
static const struct sightings no_sightings;
static const struct reading nothing = {.evidence = &no_evidence, .sightings = &no_sightings};

TEST(a_fault_is_over_soon_if_good_frames_follow_and_late_if_none_do)
{
	static const struct {
		const char *name;
		uint64_t second, bad, good_in, good_out;
		uint64_t want;
	} steps[] = {
		{"all is well", 1, 0, 5, 0, 0},
		{"it begins", 2, 3, 5, 0, 3},
		{"it goes on", 100, 4, 5, 0, 4},
		{"the other direction proves nothing", 399, 4, 5, 9, 4},
		{"five minutes of silence", 400, 4, 5, 9, 0},
		{"a new spell counts afresh", 401, 6, 5, 9, 2},
		{"good frames, but too soon", 410, 6, 6, 9, 2},
		{"fixed", 411, 6, 6, 9, 0},
	};
	struct symptoms symptoms = {0};
	struct reading reading = nothing;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		reading.in.frames[MACSEC_IN_BAD_TAG] = steps[i].bad;
		reading.in.frames[MACSEC_IN_OK] = steps[i].good_in;
		reading.out.frames[MACSEC_OUT_ENCRYPTED] = steps[i].good_out;
		symptoms_observe(&symptoms, &reading, steps[i].second * 1000);
		if (symptoms_recent(&symptoms, SYMPTOM_BAD_TAG) != steps[i].want)
			fail_msg("%s", steps[i].name);
	}
}

TEST(the_time_left_follows_the_recent_rate)
{
	static const uint64_t rates[] = {1000, 50000, 2000};
	struct symptoms symptoms = {0};
	struct reading reading = nothing;
	uint64_t now_ms = 0;

	assert_true(isinf(symptoms_seconds_for(&symptoms, 1e9)));
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		for (int second = 0; second < 600; second++) {
			reading.out.frames[MACSEC_OUT_PROTECTED] += rates[i];
			symptoms_observe(&symptoms, &reading, now_ms += 1000);
		}
		assert_float_equal(symptoms_seconds_for(&symptoms, 100.0 * rates[i]), 100, 1);
	}
	symptoms_observe(&symptoms, &reading, now_ms + 3600 * 1000);
	assert_true(isinf(symptoms_seconds_for(&symptoms, 1e9)));
	assert_true(symptoms_seconds_for(&symptoms, 0) == 0);
}

TEST(a_gap_is_loss_once_it_has_stayed_open_and_loss_never_falls)
{
	static const struct {
		const char *name;
		uint64_t skipped, filled, want;
	} steps[] = {
		{"a new gap may yet be filled", 10, 0, 0},
		{"most of it is", 10, 7, 3},
		{"a straggler changes nothing", 10, 9, 3},
		{"nor does it hide the next gap", 15, 9, 3},
		{"which is lost whole", 15, 9, 8},
		{"reordering goes on", 115, 99, 8},
		{"and ends", 115, 109, 8},
	};
	struct carrier_loss loss = {0};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		carrier_loss_count(&loss, steps[i].skipped, steps[i].filled);
		if (loss.frames != steps[i].want)
			fail_msg("%s", steps[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fault_is_over_soon_if_good_frames_follow_and_late_if_none_do),
		cmocka_unit_test(the_time_left_follows_the_recent_rate),
		cmocka_unit_test(a_gap_is_loss_once_it_has_stayed_open_and_loss_never_falls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
