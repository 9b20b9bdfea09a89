/* Two honest gateways: roles, reauthentication, dates, and seeded runs on a bad line. */
#include "tests/unit/eap/duo.h"
#include "tests/unit/unit.h"

enum {
	STORMS = EMULATED ? 30 : 300,
	YEAR_SECONDS = 365 * 86400,
};

TEST(any_two_roles_that_fit_agree_in_either_order_of_starting)
{
	for (unsigned int plan = 0; plan < 3 * 3 * 3; plan++) {
		const enum eap_role roles[2] = {plan % 3, plan / 3 % 3};
		const bool first_serves =
			roles[0] != EAP_ROLE_SUPPLICANT && roles[1] != EAP_ROLE_AUTHENTICATOR;
		const unsigned int order = plan / 9;

		if (roles[0] == roles[1] && roles[0] != EAP_ROLE_AUTO)
			continue;

		struct duo *duo = duo_create(plan);
		struct mka_status status;

		for (size_t i = 0; i < 2; i++)
			duo->ends[i].settings.policy.role = roles[i];
		end_start(&duo->ends[order % 2]);
		duo_run(duo, order == 2 ? 0 : 7500);
		end_start(&duo->ends[!(order % 2)]);
		duo_await(duo, first_serves ? 100 : 600);
		mka_status(duo->ends[0].mka, &status);
		assert_int_equal(eap_status(duo->ends[0].eap).authenticator, first_serves);
		assert_int_equal(status.is_key_server, first_serves);
		duo_run(duo, 60000);
		assert_int_equal(end_counter(&duo->ends[1], EAP_HANDSHAKES_SUCCEEDED), 1);
		assert_int_equal(end_cause(&duo->ends[0]), EAP_NO_FAILURE);
		assert_int_equal(duo->ends[0].brief_steps, !first_serves);
		assert_int_equal(duo->ends[1].brief_steps, first_serves);
		duo_destroy(duo);
	}
}

TEST(a_slow_path_still_ends_with_one_authenticator)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct duo *duo = duo_create(seed);

		duo->max_delay_ms = 900;
		end_start(&duo->ends[0]);
		end_start(&duo->ends[1]);
		duo_await(duo, 30000);
		duo_destroy(duo);
	}
}

TEST(a_hundred_reauthentications_lose_nothing_and_leave_one_cak)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		struct duo *duo = duo_create(seed);
		struct end *asker = &duo->ends[seed % 2];

		duo_settle(duo);
		duo->loss_percent = duo->duplicate_percent = seed / 2 * 10;
		duo->max_delay_ms = seed / 2 * 50;
		asker->settings.policy.reauthenticate_after = 1;
		end_reload(asker);
		while (end_counter(asker, EAP_HANDSHAKES_SUCCEEDED) <= 100) {
			duo_run(duo, 1000);
			duo_require(duo, duo->now_ms < 400000, "reauthentication has stopped");
		}
		asker->settings.policy.reauthenticate_after = 0;
		end_reload(asker);
		duo_run(duo, 2 * MKA_LIFE_MS);
		for (size_t i = 0; i < 2; i++) {
			unsigned int saks = 0;

			for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
				saks += mka_sak(duo->ends[i].mka, an) != NULL;
			assert_int_equal(saks, 1);
			assert_int_equal(end_cak_count(&duo->ends[i]), 1);
		}
		duo_destroy(duo);
	}
}

TEST(a_new_certificate_or_role_takes_over_without_loss_and_the_same_one_changes_nothing)
{
	struct duo *duo = duo_create(1);

	duo_settle(duo);
	for (uint64_t step = 0; step < 4; step++) {
		struct end *end = &duo->ends[step % 2];

		if (step < 2)
			end->settings.policy.credentials = duo_credentials(step, 1);
		else if (step == 2)
			end->settings.policy.role = EAP_ROLE_SUPPLICANT;
		end_reload(end);
		duo_run(duo, 5000);
		assert_int_equal(end_counter(end, EAP_HANDSHAKES_SUCCEEDED),
				 2 + step - (step == 3));
		assert_int_equal(end_cak_count(end), 1);
	}
	assert_true(eap_status(duo->ends[1].eap).authenticator);
	duo_destroy(duo);
}

static void assert_cut_off(const struct end *end, enum eap_cause cause)
{
	assert_int_equal(end_cause(end), cause);
	assert_int_equal(end_cak_count(end), 0);
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
		assert_null(mka_sak(end->mka, an));
}

TEST(expiry_or_another_name_ends_every_key_within_a_tick_even_in_a_rollover)
{
	for (unsigned int plan = 0; plan < 2 * 20; plan++) {
		struct duo *duo = duo_create(plan);
		struct end *end = &duo->ends[plan / 2 % 2];
		struct mka_status far_end;

		duo_settle(duo);
		end->settings.policy.credentials = duo_credentials(plan / 2 % 2, 1);
		end_reload(end);
		duo_run(duo, plan / 2);
		duo->expect_no_loss = false;
		if (plan % 2)
			end->clock_error = 6 * YEAR_SECONDS;
		else
			end->settings.policy.peer_name = (struct certificate_name){"another"};
		end_reload(end);
		assert_cut_off(end, plan % 2 ? EAP_PEER_EXPIRED : EAP_WRONG_NAME);
		duo_run(duo, 2 * MKA_TICK_MS);
		mka_status(duo->ends[!(plan / 2 % 2)].mka, &far_end);
		assert_int_equal(far_end.live_peers, 0);
		duo_run(duo, 20000);
		assert_cut_off(end, plan % 2 ? EAP_OWN_EXPIRED : EAP_WRONG_NAME);
		duo_destroy(duo);
	}
}

TEST(a_clock_that_is_behind_is_named_and_setting_it_is_enough)
{
	for (size_t i = 0; i < 2; i++) {
		struct duo *duo = duo_create(i);

		duo->ends[i].clock_error = -YEAR_SECONDS;
		end_start(&duo->ends[0]);
		end_start(&duo->ends[1]);
		duo_run(duo, 20000);
		assert_cut_off(&duo->ends[i], EAP_OWN_NOT_YET_VALID);
		assert_cut_off(&duo->ends[!i], EAP_REFUSED);
		duo->ends[i].clock_error = 0;
		duo_await(duo, 5000);
		duo_run(duo, MKA_TICK_MS);
		assert_int_equal(end_cause(&duo->ends[i]), EAP_NO_FAILURE);
		duo_destroy(duo);
	}
}

TEST(a_narrow_path_is_named_and_then_crossed_in_fragments)
{
	struct duo *duo = duo_create(1);

	duo->mtu = 400;
	end_start(&duo->ends[0]);
	end_start(&duo->ends[1]);
	duo_run(duo, 6000);
	assert_int_equal(end_cause(&duo->ends[0]), EAP_STALLED);
	duo->flight_count = 0;
	for (size_t i = 0; i < 2; i++) {
		duo->ends[i].settings.max_frame_bytes = duo->mtu;
		end_start(&duo->ends[i]);
	}
	duo_await(duo, 100);
	duo_destroy(duo);
}

TEST(two_ports_with_one_address_are_named)
{
	struct duo *duo = duo_create(1);

	duo->ends[1].settings.addresses = duo->ends[0].settings.addresses;
	end_start(&duo->ends[0]);
	end_start(&duo->ends[1]);
	duo_run(duo, 1000);
	assert_cut_off(&duo->ends[0], EAP_OWN_ADDRESS);
	duo_destroy(duo);
}

TEST(caks_of_different_sizes_are_named)
{
	struct duo *duo = duo_create(1);

	duo->ends[0].settings.policy.cak_bytes = 16;
	end_start(&duo->ends[0]);
	end_start(&duo->ends[1]);
	duo_run(duo, MKA_LIFE_MS + 1000);
	assert_int_equal(end_cause(&duo->ends[0]), EAP_CAK_UNUSED);
	assert_int_equal(end_cause(&duo->ends[1]), EAP_CAK_UNUSED);

	/* The next handshake waits until wpa_supplicant, too, would have dropped the unused CAK. */
	duo_run(duo, MKA_HELLO_MS);
	assert_int_equal(eap_status(duo->ends[0].eap).counters[EAP_HANDSHAKES_SUCCEEDED], 1);
	duo_run(duo, MKA_HELLO_MS);
	assert_int_equal(eap_status(duo->ends[0].eap).counters[EAP_HANDSHAKES_SUCCEEDED], 2);
	duo_destroy(duo);
}

TEST(a_peer_that_crashes_is_back_at_once_even_with_another_address)
{
	for (unsigned int plan = 0; plan < 4; plan++) {
		struct duo *duo = duo_create(plan);
		struct end *end = &duo->ends[plan % 2];

		duo_settle(duo);
		duo->expect_no_loss = false;
		end->settings.addresses.source[5] += plan / 2 * 16;
		end_start(end);
		duo_await(duo, 200);
		duo->expect_no_loss = true;
		duo_run(duo, 40000);
		duo_destroy(duo);
	}
}

TEST(any_storm_ends_in_agreement_that_lasts)
{
	for (uint64_t seed = 1; seed <= STORMS; seed++) {
		struct duo *duo = duo_create(seed);

		duo->loss_percent = duo_random(duo, 50);
		duo->duplicate_percent = duo_random(duo, 40);
		duo->max_delay_ms = 1 << duo_random(duo, 12);
		duo->ends[seed % 2].settings.policy.role = duo_random(duo, 3);
		for (size_t i = 0; i < 2; i++) {
			duo->ends[i].settings.policy.reauthenticate_after = duo_random(duo, 3) * 4;
			duo->ends[i].settings.max_frame_bytes = 300 + duo_random(duo, 1200);
			end_start(&duo->ends[i]);
		}
		for (int blows = 0; blows < 4; blows++) {
			duo_run(duo, duo_random(duo, 4) ? duo_random(duo, 1500) : 7000);
			(duo_random(duo, 4) ? end_start : end_stop)(&duo->ends[duo_random(duo, 2)]);
		}
		duo->loss_percent = duo->duplicate_percent = duo->max_delay_ms = 0;
		for (size_t i = 0; i < 2; i++)
			if (!duo->ends[i].mka)
				end_start(&duo->ends[i]);
		duo_run(duo, 2 * MKA_LIFE_MS);
		duo->expect_no_loss = true;
		duo_run(duo, 2 * MKA_LIFE_MS);
		duo_destroy(duo);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_two_roles_that_fit_agree_in_either_order_of_starting),
		cmocka_unit_test(a_slow_path_still_ends_with_one_authenticator),
		cmocka_unit_test(a_hundred_reauthentications_lose_nothing_and_leave_one_cak),
		cmocka_unit_test(
			a_new_certificate_or_role_takes_over_without_loss_and_the_same_one_changes_nothing),
		cmocka_unit_test(
			expiry_or_another_name_ends_every_key_within_a_tick_even_in_a_rollover),
		cmocka_unit_test(a_clock_that_is_behind_is_named_and_setting_it_is_enough),
		cmocka_unit_test(a_narrow_path_is_named_and_then_crossed_in_fragments),
		cmocka_unit_test(two_ports_with_one_address_are_named),
		cmocka_unit_test(caks_of_different_sizes_are_named),
		cmocka_unit_test(a_peer_that_crashes_is_back_at_once_even_with_another_address),
		cmocka_unit_test(any_storm_ends_in_agreement_that_lasts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
