/* How long a fault is reported, and how long PNs are expected to last. */
#include <math.h>

#include "src/link/symptoms.h"
#include "tests/unit/unit.h"

static const struct evidence no_evidence;
static const struct reading nothing = {.evidence = &no_evidence};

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
		reading.in.frames[MACSEC_IN_NO_TAG] = steps[i].bad;
		reading.in.frames[MACSEC_IN_OK] = steps[i].good_in;
		reading.out.frames[MACSEC_OUT_ENCRYPTED] = steps[i].good_out;
		symptoms_observe(&symptoms, &reading, steps[i].second * 1000);
		if (symptoms_recent(&symptoms, SYMPTOM_IN_THE_CLEAR) != steps[i].want)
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fault_is_over_soon_if_good_frames_follow_and_late_if_none_do),
		cmocka_unit_test(the_time_left_follows_the_recent_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
