/* Honest members on a good line: election, rollover, and what each says when it cannot agree. */
#include "tests/unit/mka/lan.h"
#include "tests/unit/unit.h"

static uint32_t key_number(const struct node *node)
{
	return mka_transmit_sak(node->mka)->ki.number;
}

TEST(every_suite_and_group_size_agrees_within_a_second)
{
	const struct macsec_suite *suite;

	for (size_t i = 0; (suite = macsec_suite_at(i)); i++) {
		for (size_t count = 2; count <= 5; count++) {
			struct lan *lan = lan_create(i, count, suite->name);

			lan_start_all(lan);
			lan_await(lan, 500);
			assert_int_equal(mka_transmit_sak(lan->nodes[1].mka)->key.length,
					 suite->key_bytes);
			lan_destroy(lan);
		}
	}
}

TEST(priority_then_sci_elects_and_the_greatest_sci_has_ssci_1)
{
	struct lan *lan = lan_create(1, 4, "gcm-aes-xpn-128");

	lan->nodes[1].settings.priority = lan->nodes[2].settings.priority = 15;
	lan_settle(lan);
	for (size_t i = 0; i < 4; i++) {
		struct mka_status status = node_status(&lan->nodes[i]);

		assert_int_equal(status.key_server_sci, lan->nodes[1].settings.sci);
		assert_int_equal(status.is_key_server, i == 1);
		assert_int_equal(status.live_peers, 3);
		assert_int_equal(mka_transmit_sak(lan->nodes[i].mka)->ssci, 4 - i);
	}
	lan_destroy(lan);
}

TEST(a_quiet_link_keeps_its_key_and_says_hello_every_two_seconds)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	uint64_t sent = node_counter(&lan->nodes[0], MKA_MKPDUS_SENT);

	lan_run(lan, 100 * MKA_HELLO_MS);
	assert_int_equal(node_counter(&lan->nodes[0], MKA_MKPDUS_SENT) - sent, 100);
	assert_int_equal(key_number(&lan->nodes[1]), 1);
	lan_destroy(lan);
}

TEST(either_end_can_rekey_and_the_old_sak_stays_three_seconds)
{
	for (size_t asker = 0; asker < 2; asker++) {
		struct lan *lan = lan_create(1, 2, "gcm-aes-xpn-256");
		struct mka *mka;

		lan->nodes[asker].settings.delay_protect = true;
		lan_settle(lan);
		mka = lan->nodes[asker].mka;
		assert_true(mka_rekey(mka));
		assert_true(mka_rekey_pending(mka));
		lan_run(lan, 200);
		assert_false(mka_rekey_pending(mka));
		assert_int_equal(mka_transmit_sak(mka)->an, 1);
		lan_run(lan, MKA_RETIRE_MS - 200);
		assert_non_null(mka_sak(mka, 0));
		lan_run(lan, 300);
		assert_null(mka_sak(mka, 0));
		assert_int_equal(key_number(&lan->nodes[asker]), 2);
		lan_destroy(lan);
	}
}

TEST(rekey_after_works_at_either_end)
{
	for (size_t asker = 0; asker < 2; asker++) {
		struct lan *lan = lan_create(1, 2, "gcm-aes-256");

		lan->nodes[asker].settings.rekey_after_ms = 10000;
		lan_settle(lan);
		lan_run(lan, 55000 - lan->now_ms);
		assert_int_equal(key_number(&lan->nodes[1]), 6);
		lan_destroy(lan);
	}
}

TEST(a_sak_is_replaced_at_three_quarters_of_its_packet_numbers)
{
	static const struct {
		const char *suite;
		uint64_t threshold;
	} cases[] = {{"gcm-aes-128", 0xc0000000}, {"gcm-aes-xpn-128", 0xc000000000000000}};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct lan *lan = lan_settled(2, cases[i / 2].suite);
		struct node *sender = &lan->nodes[i % 2];

		sender->sas[0].last_pn = cases[i / 2].threshold - 2;
		lan_run(lan, MKA_LIFE_MS);
		assert_int_equal(key_number(sender), 1);
		sender->sas[0].last_pn += 2;
		lan_run(lan, 700);
		assert_int_equal(key_number(sender), 2);
		lan_destroy(lan);
	}
}

TEST(members_come_and_go_without_loss_to_the_others)
{
	struct lan *lan = lan_create(1, 3, "gcm-aes-xpn-128");
	struct node *stays = &lan->nodes[1];

	node_start(&lan->nodes[1]);
	node_start(&lan->nodes[2]);
	lan_await(lan, 500);
	for (int step = 0; step < 3; step++) {
		uint64_t serial = mka_transmit_sak(stays->mka)->serial;

		if (step < 2)
			node_start(&lan->nodes[0]); /* It takes over as key server. */
		else
			node_stop(&lan->nodes[0]);
		for (int tick = 0; tick < 100; tick++) {
			lan_run(lan, LAN_TICK_MS);
			assert_true(node_reaches(stays, &lan->nodes[2]));
			assert_true(node_reaches(&lan->nodes[2], stays));
			assert_true(tick < 5 || lan_connected(lan));
		}
		assert_true(mka_transmit_sak(stays->mka)->serial > serial);
	}
	lan_destroy(lan);
}

TEST(a_silent_peer_takes_the_keys_with_it_after_the_life_time)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");

	lan->expect_no_loss = false;
	node_stop(&lan->nodes[1]);
	lan_run(lan, MKA_LIFE_MS - MKA_HELLO_MS);
	assert_int_equal(node_status(&lan->nodes[0]).state, MKA_SECURE);
	lan_run(lan, MKA_HELLO_MS + LAN_TICK_MS);
	assert_int_equal(node_status(&lan->nodes[0]).state, MKA_NO_PEER);
	assert_null(mka_sak(lan->nodes[0].mka, 0));
	assert_false(mka_rekey(lan->nodes[0].mka));
	lan_destroy(lan);
}

TEST(a_one_way_stall_of_any_length_heals)
{
	for (uint64_t stall_ms = 3000; stall_ms < 12000; stall_ms += 100) {
		struct lan *lan = lan_settled(2 + stall_ms / 200 % 2, "gcm-aes-128");
		size_t deaf = stall_ms / 100 % 2;

		lan->expect_no_loss = false;
		lan->nodes[deaf].deaf_to[!deaf] = true;
		lan_run(lan, stall_ms);
		lan->nodes[deaf].deaf_to[!deaf] = false;
		lan_run(lan, MKA_HELLO_MS + 500);
		lan->expect_no_loss = true;
		lan_run(lan, 2 * MKA_LIFE_MS);
		lan_destroy(lan);
	}
}

TEST(delay_protection_refuses_what_was_sent_half_a_second_before_a_report)
{
	struct lan *lan = lan_create(1, 2, "gcm-aes-xpn-128");
	const uint64_t per_tick = UINT64_C(1) << 28;

	lan->nodes[0].settings.delay_protect = true;
	lan->nodes[0].frames_per_tick = lan->nodes[1].frames_per_tick = per_tick;
	lan_settle(lan);
	for (int tick = 0; tick < 50; tick++) {
		uint64_t lag[2];

		lan_run(lan, LAN_TICK_MS);
		for (size_t i = 0; i < 2; i++)
			lag[i] = lan->nodes[i].sas[0].last_pn + 1 -
				 mka_sak(lan->nodes[!i].mka, 0)->senders[0].lowest_pn;
		assert_in_range(lag[0] / per_tick * LAN_TICK_MS, 400, 700);
		/* Without it, the receiver is merely kept within reach. */
		assert_in_range(lag[1] - (1 << 30), 4 * per_tick, 25 * per_tick);
	}
	lan_destroy(lan);
}

TEST(delay_protection_refuses_all_while_mkpdus_are_held_and_then_recovers)
{
	static const struct {
		unsigned int each_way_ms;
		bool passes;
	} cases[] = {{400, true}, {1000, false}, {2500, false}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct lan *lan = lan_create(1, 2, "gcm-aes-128");

		lan->nodes[0].settings.delay_protect = true;
		lan_settle(lan);
		lan->expect_no_loss = cases[i].passes;
		lan->held_content = CONTENT_NO_OFFER;
		lan->held_ms = cases[i].each_way_ms;
		lan_run(lan, 5000);
		assert_int_equal(node_reaches(&lan->nodes[0], &lan->nodes[1]), cases[i].passes);
		assert_int_equal(node_status(&lan->nodes[1]).has_late_peer, !cases[i].passes);
		assert_true(node_reaches(&lan->nodes[1], &lan->nodes[0]));
		lan->held_ms = 0;
		lan_await(lan, 1000);
		lan_destroy(lan);
	}
}

TEST(delay_protection_keeps_its_bound_when_turns_come_unevenly)
{
	struct lan *lan = lan_create(1, 2, "gcm-aes-128");
	struct node *sender = &lan->nodes[0];

	sender->settings.delay_protect = true;
	lan_settle(lan);
	for (int tick = 0; tick < 1000; tick++) {
		lan->now_ms += lan_random(lan, 30);
		sender->sas[0].last_pn = lan->now_ms + LAN_TICK_MS; /* A frame each millisecond. */
		lan_run(lan, LAN_TICK_MS);

		uint64_t lag_ms = lan->now_ms - mka_sak(lan->nodes[1].mka, 0)->senders[0].lowest_pn;

		if (tick > 30)
			assert_in_range(lag_ms, 300, 800);
	}
	lan_destroy(lan);
}

static void other_ckn(struct node *node)
{
	node->caks[0] = lan_cak(2);
}

static void other_cak(struct node *node)
{
	node->caks[0].key.bytes[15] ^= 1;
}

static void ended_cak(struct node *node)
{
	node->caks[0].end = LAN_EPOCH;
}

static void other_suite(struct node *node)
{
	node->settings.suite = macsec_suite_find("gcm-aes-xpn-128");
}

static void no_encryption(struct node *node)
{
	node->settings.confidentiality = MKA_INTEGRITY_ONLY;
}

static void deaf(struct node *node)
{
	node->deaf_to[0] = true;
}

static void same_sci(struct node *node)
{
	node->settings.sci = node->lan->nodes[0].settings.sci;
}

static void nobody_serves(struct node *node)
{
	node->settings.priority = node->lan->nodes[0].settings.priority = MKA_NEVER_SERVES;
}

static void no_randomness(struct node *node)
{
	node->random_fails = true;
}

static void port_full(struct node *node)
{
	node->send_fails = true;
}

TEST(each_end_says_why_there_is_no_agreement)
{
	static const struct {
		void (*spoil)(struct node *second);
		enum mka_state want[2];
	} cases[] = {
		{other_ckn, {MKA_UNKNOWN_CKN, MKA_UNKNOWN_CKN}},
		{other_cak, {MKA_WRONG_CAK, MKA_WRONG_CAK}},
		{ended_cak, {MKA_NO_PEER, MKA_NO_VALID_KEY}},
		{other_suite, {MKA_KEY_NOT_ACCEPTED, MKA_CIPHER_MISMATCH}},
		{no_encryption, {MKA_KEY_NOT_ACCEPTED, MKA_CONFIDENTIALITY_MISMATCH}},
		{deaf, {MKA_NOT_HEARD, MKA_NO_PEER}},
		{same_sci, {MKA_DUPLICATE_SCI, MKA_DUPLICATE_SCI}},
		{nobody_serves, {MKA_NO_KEY_SERVER, MKA_NO_KEY_SERVER}},
		{no_randomness, {MKA_NO_PEER, MKA_NO_VALID_KEY}},
		{port_full, {MKA_NO_PEER, MKA_NOT_HEARD}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct lan *lan = lan_create(i, 2, "gcm-aes-128");

		cases[i].spoil(&lan->nodes[1]);
		lan_start_all(lan);
		for (int check = 0; check < 2 * 100; check++) {
			struct node *node = &lan->nodes[check % 2];

			lan_run(lan, LAN_TICK_MS);
			if (node_status(node).state != cases[i].want[check % 2])
				fail_msg("case %zu, check %d: %d", i, check,
					 node_status(node).state);
			assert_null(mka_transmit_sak(node->mka));
		}
		lan_destroy(lan);
	}
}

TEST(a_member_stops_sending_while_another_has_its_sci)
{
	struct lan *lan = lan_create(1, 3, "gcm-aes-128");

	node_start(&lan->nodes[0]);
	node_start(&lan->nodes[1]);
	lan_await(lan, 500);
	lan->nodes[2].settings.sci = lan->nodes[1].settings.sci;
	node_start(&lan->nodes[2]);
	lan_run(lan, LAN_TICK_MS);
	assert_null(mka_transmit_sak(lan->nodes[1].mka));
	assert_null(mka_transmit_sak(lan->nodes[2].mka));
	node_stop(&lan->nodes[2]);
	lan_await(lan, MKA_LIFE_MS + 1000);
	lan_destroy(lan);
}

TEST(a_change_of_suite_ends_the_old_saks_at_once)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");

	lan->expect_no_loss = false;
	for (size_t i = 0; i < 2; i++) {
		other_suite(&lan->nodes[i]);
		node_reload(&lan->nodes[i]);
		assert_null(mka_sak(lan->nodes[i].mka, 0));
	}
	lan_await(lan, 500);
	lan_destroy(lan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_suite_and_group_size_agrees_within_a_second),
		cmocka_unit_test(priority_then_sci_elects_and_the_greatest_sci_has_ssci_1),
		cmocka_unit_test(a_quiet_link_keeps_its_key_and_says_hello_every_two_seconds),
		cmocka_unit_test(either_end_can_rekey_and_the_old_sak_stays_three_seconds),
		cmocka_unit_test(rekey_after_works_at_either_end),
		cmocka_unit_test(a_sak_is_replaced_at_three_quarters_of_its_packet_numbers),
		cmocka_unit_test(members_come_and_go_without_loss_to_the_others),
		cmocka_unit_test(a_silent_peer_takes_the_keys_with_it_after_the_life_time),
		cmocka_unit_test(a_one_way_stall_of_any_length_heals),
		cmocka_unit_test(
			delay_protection_refuses_what_was_sent_half_a_second_before_a_report),
		cmocka_unit_test(
			delay_protection_refuses_all_while_mkpdus_are_held_and_then_recovers),
		cmocka_unit_test(delay_protection_keeps_its_bound_when_turns_come_unevenly),
		cmocka_unit_test(each_end_says_why_there_is_no_agreement),
		cmocka_unit_test(a_member_stops_sending_while_another_has_its_sci),
		cmocka_unit_test(a_change_of_suite_ends_the_old_saks_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
