/* Transmission (802.1AE 10.5), and building a SecY. */
#include <errno.h>

#include "tests/unit/secy/fixture.h"

static struct packet packet, expected;

/* tests/system/test_scapy.py has scapy make these same two frames. */
TEST(worked_frames_match_octet_for_octet)
{
	static const struct {
		const char *suite;
		uint64_t pn;
		const char *protected;
	} cases[] = {
		{"gcm-aes-128", 1,
		 "020000000002 020000000001 88e5 2c 06 00000001 0200000000010001 d5260cba66f6"
		 "519d9faf278d462568108610f071dddd"},
		{"gcm-aes-xpn-128", 0x100000000,
		 "020000000002 020000000001 88e5 2c 06 00000000 0200000000010001 cb1570254dc0"
		 "2571a0c558c3a1fc0d0b889d43e101cf"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct macsec_secy *peer =
			receiver(settings_for(cases[i].suite, SCI_B), cases[i].pn);

		packet_protected(&packet, settings_for(cases[i].suite, SCI_A), cases[i].pn, 18);
		packet_from_hex(&expected, cases[i].protected);
		assert_int_equal(packet.frame.length, expected.frame.length);
		assert_memory_equal(packet.frame.data, expected.frame.data, expected.frame.length);
		expect_verdict(cases[i].suite, verify(peer, &expected), MACSEC_IN_OK);
		assert_true(packet_is_clear(&expected, 18));
		macsec_secy_destroy(peer);
	}
}

TEST(the_sectag_follows_the_settings)
{
	static const struct {
		const char *name;
		bool encrypt, send_sci, end_station, scb;
		uint32_t length, protected_length;
		uint8_t tci, short_length;
	} cases[] = {
		{"longest short frame", true, true, false, false, 59, 91, 0x2c, 47},
		{"shortest long frame", true, true, false, false, 60, 92, 0x2c, 0},
		{"integrity only", false, true, false, false, 14, 46, 0x20, 2},
		{"implicit SCI", true, false, false, false, 60, 84, 0x0c, 0},
		{"end station", true, false, true, false, 60, 84, 0x4c, 0},
		{"single copy broadcast", false, false, true, true, 60, 84, 0x50, 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct macsec_settings settings = settings_for("gcm-aes-256", SCI_A - cases[i].scb);

		settings.encrypt = cases[i].encrypt;
		settings.send_sci = cases[i].send_sci;
		settings.end_station = cases[i].end_station;
		settings.scb = cases[i].scb;
		packet_protected(&packet, settings, 1, cases[i].length);
		if (packet.frame.length != cases[i].protected_length ||
		    packet.frame.data[TCI_AT] != cases[i].tci ||
		    packet.frame.data[SHORT_LENGTH_AT] != cases[i].short_length)
			fail_msg("%s", cases[i].name);
	}
}

TEST(several_peers_force_an_explicit_sci)
{
	struct macsec_settings settings = settings_for("gcm-aes-128", SCI_A);
	struct macsec_sa_params params = sa_params(1, 1);

	settings.send_sci = false;

	struct macsec_secy *secy = sender(settings, 1);

	assert_int_equal(macsec_secy_add_rx_sa(secy, SCI_B, &params), 0);
	assert_int_equal(secy_overhead(secy), 24);
	assert_int_equal(macsec_secy_add_rx_sa(secy, SCI_B + 1, &params), 0);
	packet_clear(&packet, 60);
	protect(secy, &packet);
	assert_int_equal(packet.frame.data[TCI_AT], 0x2c);
	macsec_secy_destroy(secy);
}

TEST(an_offset_leaves_that_much_readable)
{
	struct macsec_settings settings = settings_for("gcm-aes-128", SCI_A);

	packet_clear(&expected, 100);
	for (settings.offset = 30; settings.offset <= 50; settings.offset += 20) {
		packet_protected(&packet, settings, 1, 100);
		assert_memory_equal(packet.frame.data + 28, expected.frame.data + 12,
				    settings.offset);
		assert_memory_not_equal(packet.frame.data + 28 + settings.offset,
					expected.frame.data + 12 + settings.offset, 4);
	}
}

TEST(a_refused_frame_costs_no_pn)
{
	struct macsec_settings settings = settings_for("gcm-aes-128", SCI_A);

	settings.max_frame_bytes = 1506;
	settings.send_sci = false;
	settings.end_station = true;

	struct macsec_secy *secy = sender(settings, 7);

	packet_clear(&packet, 1483);
	expect_verdict("one byte too long", protect(secy, &packet), MACSEC_OUT_TOO_LONG);
	packet_clear(&packet, 13);
	expect_verdict("no header", protect(secy, &packet), MACSEC_OUT_TOO_SHORT);
	packet_clear(&packet, 60);
	packet.frame.data[11]++;
	expect_verdict("another station", protect(secy, &packet), MACSEC_OUT_WRONG_SOURCE);
	packet_clear(&packet, 1482);
	expect_verdict("longest", protect(secy, &packet), MACSEC_OUT_ENCRYPTED);
	assert_int_equal(packet.frame.pn, 7);
	macsec_secy_destroy(secy);
}

TEST(without_an_sa_nothing_leaves_unless_protection_is_off)
{
	struct macsec_settings settings = settings_for("gcm-aes-128", SCI_A);

	for (int off = 0; off < 2; off++) {
		settings.protect = !off;

		struct macsec_secy *secy = macsec_secy_create(&settings);

		packet_clear(&packet, 60);
		expect_verdict("no SA", protect(secy, &packet),
			       off ? MACSEC_OUT_UNTAGGED : MACSEC_OUT_NO_SA);
		assert_true(packet_is_clear(&packet, 60));
		macsec_secy_destroy(secy);
	}
}

static void protect_burst(struct macsec_secy *secy, struct macsec_frame *frames, size_t count)
{
	static uint8_t buffers[8][MACSEC_HEADROOM + 60 + MACSEC_TAILROOM];

	for (size_t i = 0; i < count; i++)
		frames[i] = (struct macsec_frame){buffers[i] + MACSEC_HEADROOM, .length = 60};
	macsec_protect(secy, frames, count, scratch, &counters);
}

TEST(the_next_sa_takes_over_within_a_burst_and_the_last_never_wraps)
{
	static const struct {
		const char *suite;
		uint64_t final_pn;
	} cases[] = {{"gcm-aes-128", UINT32_MAX}, {"gcm-aes-xpn-256", UINT64_MAX}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t final_pn = cases[i].final_pn;
		struct macsec_secy *secy =
			sender(settings_for(cases[i].suite, SCI_A), final_pn - 1);
		struct macsec_sa_params next = sa_params(2, final_pn - 2);
		const uint64_t below_final[] = {1, 0, 2, 1, 0};
		struct macsec_frame frames[7];

		assert_int_equal(macsec_secy_add_tx_sa(secy, &next), 0);
		assert_true(secy_can_number(secy, 7));
		protect_burst(secy, frames, 7);
		for (size_t j = 0; j < 5; j++) {
			assert_int_equal(frames[j].verdict, MACSEC_OUT_ENCRYPTED);
			assert_int_equal(frames[j].pn, final_pn - below_final[j]);
			assert_int_equal(frames[j].data[TCI_AT] & TCI_AN, j < 2 ? 0 : 2);
		}
		assert_int_equal(frames[5].verdict, MACSEC_OUT_PN_EXHAUSTED);
		assert_int_equal(frames[6].verdict, MACSEC_OUT_PN_EXHAUSTED);
		assert_null(secy_encoding_sa(secy));
		macsec_secy_destroy(secy);
	}
}

TEST(no_pn_is_used_beyond_the_lease)
{
	struct macsec_settings settings = settings_for("gcm-aes-128", SCI_A);
	struct macsec_secy *secy = macsec_secy_create(&settings);
	struct macsec_sa_params params = sa_params(0, 1);
	struct tx_state *state = tx_state_create(10);
	struct macsec_frame frames[3];

	assert_int_equal(secy_attach_tx_sa(secy, &params, state), 0);
	tx_state_lease(state, 12);
	assert_true(secy_can_number(secy, 2));
	assert_false(secy_can_number(secy, 3));
	protect_burst(secy, frames, 3);
	assert_int_equal(frames[1].pn, 12);
	assert_int_equal(frames[2].verdict, MACSEC_OUT_NO_LEASE);

	tx_state_lease(state, 100);
	tx_state_set_floor(state, 90);
	tx_state_set_floor(state, 50);
	protect_burst(secy, frames, 1);
	assert_int_equal(frames[0].pn, 51);
	tx_state_set_floor(state, 20);
	protect_burst(secy, frames, 1);
	assert_int_equal(frames[0].pn, 52);

	tx_state_revoke(state);
	protect_burst(secy, frames, 1);
	assert_int_equal(frames[0].verdict, MACSEC_OUT_NO_LEASE);
	assert_int_equal(tx_state_sent_pn(state), 52);

	assert_false(tx_state_abandoned(state));
	macsec_secy_destroy(secy);
	assert_true(tx_state_abandoned(state));
	tx_state_release(state);
}

TEST(keys_stop_before_their_limits_on_bytes)
{
	static const struct {
		const char *suite;
		uint64_t frames;
	} cases[] = {{"ascon-aead128", UINT64_C(1) << 40}, {"ocb-aes-128", UINT64_C(1) << 38}};
	const uint64_t first_pn = UINT64_C(0xc000000000000000);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct macsec_secy *secy = sender(settings_for(cases[i].suite, SCI_A), first_pn);

		tx_state_set_floor(secy->tx_sas[0].tx, first_pn + cases[i].frames - 2);
		packet_clear(&packet, 60);
		expect_verdict(cases[i].suite, protect(secy, &packet), MACSEC_OUT_ENCRYPTED);
		expect_verdict(cases[i].suite, protect(secy, &packet), MACSEC_OUT_PN_EXHAUSTED);
		assert_int_equal(key_final_pn(secy->settings.suite, UINT64_MAX - 5), UINT64_MAX);
		macsec_secy_destroy(secy);
	}
}

static unsigned int an_in_use(struct macsec_secy *secy)
{
	packet_clear(&packet, 60);
	assert_int_equal(protect(secy, &packet), MACSEC_OUT_ENCRYPTED);
	return packet.frame.data[TCI_AT] & TCI_AN;
}

TEST(sas_come_and_go)
{
	struct macsec_secy *secy = sender(settings_for("gcm-aes-128", SCI_A), 1);

	for (unsigned int an = 1; an < 4; an++) {
		struct macsec_sa_params params = sa_params(an, 1);

		assert_int_equal(macsec_secy_add_tx_sa(secy, &params), 0);
		assert_int_equal(macsec_secy_add_tx_sa(secy, &params), -EEXIST);
		assert_int_equal(macsec_secy_add_rx_sa(secy, SCI_B, &params), 0);
		assert_int_equal(macsec_secy_add_rx_sa(secy, SCI_B, &params), -EEXIST);
	}
	assert_int_equal(an_in_use(secy), 0);
	assert_int_equal(macsec_secy_use_tx_sa(secy, 2), 0);
	assert_int_equal(macsec_secy_remove_tx_sa(secy, 0), 0);
	assert_int_equal(an_in_use(secy), 2);
	assert_int_equal(macsec_secy_remove_tx_sa(secy, 2), 0);
	assert_int_equal(an_in_use(secy), 3);
	assert_int_equal(macsec_secy_remove_tx_sa(secy, 3), 0);
	assert_int_equal(an_in_use(secy), 1);
	assert_int_equal(macsec_secy_use_tx_sa(secy, 3), -ENOENT);
	assert_int_equal(macsec_secy_remove_tx_sa(secy, 3), -ENOENT);
	assert_int_equal(macsec_secy_remove_rx_sa(secy, SCI_B, 1), 0);
	assert_int_equal(macsec_secy_remove_rx_sa(secy, SCI_B, 1), -ENOENT);
	macsec_secy_destroy(secy);
}

TEST(an_sa_out_of_range_is_refused)
{
	struct macsec_secy *secy = sender(settings_for("gcm-aes-128", SCI_A), 1);
	const struct macsec_sa_params bad[] = {sa_params(4, 1), sa_params(1, 0),
					       sa_params(1, UINT64_C(1) << 32)};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(macsec_secy_add_tx_sa(secy, &bad[i]), -EINVAL);
		assert_int_equal(macsec_secy_add_rx_sa(secy, SCI_B, &bad[i]), -EINVAL);
	}
	macsec_secy_destroy(secy);
}

TEST(contradictory_settings_are_refused)
{
	struct macsec_settings bad[7];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = settings_for("gcm-aes-xpn-128", SCI_A);
	bad[0].suite = NULL;
	bad[1].offset = 30;
	bad[2].end_station = true;
	bad[3].window = MACSEC_MAX_WINDOW + 1;
	bad[4].suite = macsec_suite_find("blake2s");
	bad[5].kernel = macsec_kernel_find(macsec_suite_find("chacha20-poly1305"), "openssl");
	bad[6].validate = MACSEC_VALIDATE_NULL + 1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_null(macsec_secy_create(&bad[i]));
		assert_int_equal(errno, EINVAL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(worked_frames_match_octet_for_octet),
		cmocka_unit_test(the_sectag_follows_the_settings),
		cmocka_unit_test(several_peers_force_an_explicit_sci),
		cmocka_unit_test(an_offset_leaves_that_much_readable),
		cmocka_unit_test(a_refused_frame_costs_no_pn),
		cmocka_unit_test(without_an_sa_nothing_leaves_unless_protection_is_off),
		cmocka_unit_test(the_next_sa_takes_over_within_a_burst_and_the_last_never_wraps),
		cmocka_unit_test(no_pn_is_used_beyond_the_lease),
		cmocka_unit_test(keys_stop_before_their_limits_on_bytes),
		cmocka_unit_test(sas_come_and_go),
		cmocka_unit_test(an_sa_out_of_range_is_refused),
		cmocka_unit_test(contradictory_settings_are_refused),
	};

	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
