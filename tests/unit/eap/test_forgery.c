/* EAPOL that anyone on the path can forge. A working link must lose nothing to it. */
#include "src/eap/timing.h"
#include "tests/unit/eap/duo.h"
#include "tests/unit/unit.h"

/* In the name of the peer of @p victim, or if @p stranger is not 0, from that address. */
static void forge(struct end *victim, uint8_t stranger, struct eapol_message message)
{
	struct eapol_addresses addresses =
		victim->duo->ends[victim == victim->duo->ends].settings.addresses;
	uint8_t frame[EAPOL_MAX_FRAME_BYTES];

	addresses.source[3] = stranger;
	end_inject(victim, frame, eapol_encode(&message, &addresses, frame));
}

/* The forger sees the wire, and so knows which identifier is awaited. */
static struct eapol_message any_message(const struct end *victim)
{
	static const uint8_t noise[EAPOL_MAX_DATA_BYTES] = {0x16, 0x03, 0x03, 0x00, 0x40};
	struct duo *duo = victim->duo;
	struct eapol_message message = {
		.kind = EAP_REQUEST + duo_random(duo, EAPOL_LOGOFF),
		.id = eapol_decode(victim->last_eap.bytes, victim->last_eap.length).id +
		      duo_random(duo, 2),
		.data = noise,
	};

	if (message.kind > EAP_RESPONSE)
		return message;
	message.type = duo_random(duo, 2) ? EAP_TYPE_TLS : 1 + duo_random(duo, 4);
	if (message.type == EAP_TYPE_TLS)
		message.flags = duo_random(duo, 8) << 5;
	message.length = duo_random(duo, 2) ? duo_random(duo, sizeof(noise)) : 0;
	return message;
}

TEST(no_forged_frame_costs_a_working_link_a_frame_or_draws_a_flood)
{
	for (uint64_t seed = 0; seed < 12; seed++) {
		struct duo *duo = duo_create(seed);
		const uint64_t seconds = 60;

		duo->ends[0].settings.policy.reauthenticate_after = seed % 3 * 5;
		duo_settle(duo);
		for (uint64_t step = 0; step < seconds * 100; step++) {
			struct end *victim = &duo->ends[duo_random(duo, 2)];

			forge(victim, seed % 2 ? duo_random(duo, 3) : 0, any_message(victim));
			assert_in_range(end_cak_count(victim), 1, 4);
			duo_run(duo, 10);
		}
		for (size_t i = 0; i < 2; i++) {
			const struct end *end = &duo->ends[i];

			assert_true(end_counter(end, EAP_FRAMES_SENT) < 25 * seconds);
			assert_true(end_counter(end, EAP_HANDSHAKES_SUCCEEDED) < 2 * seconds);
		}
		duo_run(duo, 2 * EAP_STALL_MS);
		assert_false(eap_status(duo->ends[0].eap).reauthentication_overdue);
		duo_destroy(duo);
	}
}

TEST(a_flood_of_starts_from_strangers_does_not_hold_up_reauthentication)
{
	struct duo *duo = duo_create(1);

	duo->ends[1].settings.policy.reauthenticate_after = 2;
	duo_settle(duo);

	const uint64_t before = end_counter(&duo->ends[1], EAP_HANDSHAKES_SUCCEEDED);

	for (int step = 0; step < 6000; step++) {
		for (size_t i = 0; i < 2; i++)
			forge(&duo->ends[i], 1 + step % 255,
			      (struct eapol_message){.kind = EAPOL_START});
		duo_run(duo, 10);
	}
	assert_true(end_counter(&duo->ends[1], EAP_HANDSHAKES_SUCCEEDED) - before >= 25);
	duo_destroy(duo);
}

TEST(a_reauthentication_that_is_always_spoilt_is_reported_and_the_old_cak_goes_on)
{
	struct duo *duo = duo_create(1);
	struct end *supplicant = &duo->ends[1];

	duo_settle(duo);
	supplicant->settings.policy.reauthenticate_after = 1;
	end_reload(supplicant);
	for (int ms = 0; ms < 60000; ms++) {
		const struct frame *last = &supplicant->last_eap;

		forge(supplicant, 0,
		      (struct eapol_message){EAP_FAILURE,
					     .id = eapol_decode(last->bytes, last->length).id});
		duo_run(duo, 1);
	}
	assert_true(eap_status(supplicant->eap).reauthentication_overdue);
	assert_int_equal(end_counter(supplicant, EAP_HANDSHAKES_SUCCEEDED), 1);
	duo_destroy(duo);
}

TEST(a_success_before_the_handshake_has_ended_gives_no_cak)
{
	struct duo *duo = duo_create(1);
	struct end *end = &duo->ends[1];

	end_start(end);
	forge(end, 0, (struct eapol_message){EAP_REQUEST, 7, EAP_TYPE_TLS, .flags = EAP_TLS_START});
	assert_true(end->last_eap.length > 100); /* Its ClientHello. */
	forge(end, 0, (struct eapol_message){EAP_SUCCESS, .id = 7});
	assert_int_equal(end_cak_count(end), 0);
	duo_destroy(duo);
}

TEST(a_message_without_end_is_cut_off)
{
	static const uint8_t zeros[EAPOL_MAX_DATA_BYTES];

	for (size_t length = 1; length <= sizeof(zeros); length += sizeof(zeros) - 1) {
		struct duo *duo = duo_create(1);
		struct end *end = &duo->ends[1];
		unsigned int id = 0;

		end_start(end);
		forge(end, 0,
		      (struct eapol_message){EAP_REQUEST, 0, EAP_TYPE_TLS, .flags = EAP_TLS_START});
		while (end_cause(end) == EAP_NO_FAILURE && ++id < 255)
			forge(end, 0,
			      (struct eapol_message){EAP_REQUEST, id, EAP_TYPE_TLS, EAP_TLS_MORE,
						     .data = zeros, .length = length});
		assert_int_equal(end_cause(end), EAP_TLS_ERROR);
		assert_int_equal(id, length == 1 ? 201 : 47);
		duo_destroy(duo);
	}
}

TEST(another_method_is_declined_in_favour_of_tls)
{
	struct duo *duo = duo_create(1);
	struct end *end = &duo->ends[1];

	end_start(end);
	forge(end, 0, (struct eapol_message){EAP_REQUEST, 9, .type = 25});
	assert_int_equal(end->last_eap.length, 24);
	assert_memory_equal(end->last_eap.bytes + 18, "\x02\x09\x00\x06\x03\x0d", 6);
	duo_destroy(duo);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_forged_frame_costs_a_working_link_a_frame_or_draws_a_flood),
		cmocka_unit_test(
			a_flood_of_starts_from_strangers_does_not_hold_up_reauthentication),
		cmocka_unit_test(
			a_reauthentication_that_is_always_spoilt_is_reported_and_the_old_cak_goes_on),
		cmocka_unit_test(a_success_before_the_handshake_has_ended_gives_no_cak),
		cmocka_unit_test(a_message_without_end_is_cut_off),
		cmocka_unit_test(another_method_is_declined_in_favour_of_tls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
