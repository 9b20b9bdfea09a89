/* The habits of other people's equipment, each played by a node of ours whose MKPDUs are edited. */
#include "tests/unit/mka/lan.h"
#include "tests/unit/unit.h"

enum {
	SERVER,
	MEMBER,
	PROGRAMMING_MS = 25000,
};

static struct lan *with_foreign(size_t which, const char *suite)
{
	struct lan *lan = lan_create(1, 2, suite);

	lan->nodes[which].foreign = true;
	return lan;
}

static enum mka_state state_of(const struct lan *lan, size_t which)
{
	return node_status(&lan->nodes[which]).state;
}

TEST(a_foreign_server_is_given_a_true_cause_for_a_new_sak)
{
	static const struct {
		const char *suite;
		bool keeps_mi;
	} cases[] = {{"gcm-aes-128", true}, {"gcm-aes-xpn-256", false}};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct lan *lan = with_foreign(SERVER, cases[i / 2].suite);
		struct node *member = &lan->nodes[MEMBER];

		member->frames_per_tick = 10;
		member->settings.delay_protect = i % 2;
		lan_settle(lan);
		for (uint64_t round = 1; round <= 3; round++) {
			const struct mka_mi before = node_status(member).mi;

			assert_true(mka_rekey(member->mka));
			for (int tick = 0; tick < 50; tick++) {
				lan_run(lan, LAN_TICK_MS);
				assert_int_equal(state_of(lan, MEMBER), MKA_SECURE);
			}

			const struct mka_mi after = node_status(member).mi;

			assert_false(mka_rekey_pending(member->mka));
			assert_int_equal(mka_mi_equal(&before, &after), cases[i / 2].keeps_mi);
			assert_int_equal(node_counter(member, MKA_SAKS_ACCEPTED), 1 + round);
		}
		lan_destroy(lan);
	}
}

static void hide_pns(const struct node *node, struct mkpdu *mkpdu)
{
	(void)node;
	mkpdu->use.keys[0].lowest_pn = mkpdu->use.keys[1].lowest_pn = 1;
}

TEST(a_server_that_ignores_pns_gets_a_new_mi_in_the_end)
{
	struct lan *lan = with_foreign(SERVER, "gcm-aes-128");

	lan->nodes[MEMBER].habit = hide_pns;
	lan_settle(lan);
	assert_true(mka_rekey(lan->nodes[MEMBER].mka));
	lan_run(lan, 15000);
	assert_true(node_status(&lan->nodes[MEMBER]).rekey_overdue);
	lan_run(lan, 2000);
	assert_false(mka_rekey_pending(lan->nodes[MEMBER].mka));
	lan_destroy(lan);
}

static void program_slowly(const struct node *node, struct mkpdu *mkpdu)
{
	mkpdu->use.present &= node->lan->now_ms >= PROGRAMMING_MS;
}

TEST(a_switch_may_take_long_to_program_a_sak_in_either_role)
{
	for (size_t slow = SERVER; slow <= MEMBER; slow++) {
		struct lan *lan = with_foreign(slow, "gcm-aes-256");

		lan->nodes[slow].habit = program_slowly;
		lan_start_all(lan);
		while (lan->now_ms < PROGRAMMING_MS - LAN_TICK_MS) {
			lan_run(lan, LAN_TICK_MS);
			assert_int_equal(state_of(lan, !slow),
					 slow == SERVER ? MKA_AWAITING_KEY : MKA_KEY_NOT_ACCEPTED);
		}
		lan_await(lan, MKA_HELLO_MS + LAN_TICK_MS);
		assert_int_equal(node_counter(&lan->nodes[SERVER], MKA_SAKS_GENERATED), 1);
		lan_destroy(lan);
	}
}

TEST(slow_hellos_hold_with_a_life_time_to_match_and_cause_no_chatter)
{
	for (uint64_t hello_ms = 1000; hello_ms <= 10000; hello_ms += 3000) {
		struct lan *lan = lan_create(1, 2, "gcm-aes-128");

		for (size_t i = 0; i < 2; i++)
			lan->nodes[i].settings.times = (struct mka_times){hello_ms, 3 * hello_ms};
		lan_settle(lan);

		const uint64_t sent = node_counter(&lan->nodes[0], MKA_MKPDUS_SENT);

		lan_run(lan, 20 * hello_ms);
		assert_int_equal(node_counter(&lan->nodes[0], MKA_MKPDUS_SENT) - sent, 20);
		assert_int_equal(node_counter(&lan->nodes[0], MKA_SAKS_GENERATED), 1);
		lan_destroy(lan);
	}
}

TEST(a_peer_that_expires_between_hellos_is_named_and_one_that_lost_them_is_not)
{
	for (int lost = 0; lost < 2; lost++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");
		struct node *slow = &lan->nodes[SERVER], *ours = &lan->nodes[MEMBER];
		struct mkpdu next = frame_decoded(&slow->last_sent);

		lan->expect_no_loss = false;
		node_stop(slow);
		lan_run(lan, 10000);
		next.mn += 1 + lost;

		const struct frame hello = frame_signed(ours, &next);

		node_inject(ours, &hello);
		assert_int_equal(node_status(ours).has_slow_peer, !lost);
		lan_destroy(lan);
	}
}

static void cannot_encrypt(const struct node *node, struct mkpdu *mkpdu)
{
	(void)node;
	mkpdu->capability = 1;
}

static void announce_another_suite(const struct node *node, struct mkpdu *mkpdu)
{
	(void)node;
	mkpdu->suites = (struct mkpdu_suites){1, {MKPDU_DEFAULT_SUITE}};
}

static void speak_version_1(const struct node *node, struct mkpdu *mkpdu)
{
	(void)node;
	mkpdu->version = 1;
}

TEST(a_member_that_acknowledges_a_sak_is_believed_only_if_nothing_speaks_against_it)
{
	static const struct {
		const char *suite;
		void (*habit)(const struct node *node, struct mkpdu *mkpdu);
		uint64_t failed_frames;
		enum mka_state state;
		enum mka_obstacle obstacle;
	} cases[] = {
		{"gcm-aes-256", NULL, 2, MKA_SECURE, MKA_OBSTACLE_NONE},
		{"gcm-aes-128", speak_version_1, 0, MKA_SECURE, MKA_OBSTACLE_NONE},
		{"gcm-aes-256", speak_version_1, 0, MKA_UNCONFIRMED, MKA_OBSTACLE_UNPROVEN},
		{"gcm-aes-256", speak_version_1, 3, MKA_KEY_UNUSABLE, MKA_OBSTACLE_FRAMES},
		{"gcm-aes-xpn-256", NULL, 3, MKA_KEY_UNUSABLE, MKA_OBSTACLE_FRAMES},
		{"gcm-aes-128", cannot_encrypt, 0, MKA_KEY_UNUSABLE, MKA_OBSTACLE_CAPABILITY},
		{"gcm-aes-256", announce_another_suite, 0, MKA_KEY_UNUSABLE, MKA_OBSTACLE_SUITE},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct lan *lan = with_foreign(MEMBER, cases[i].suite);
		struct node *server = &lan->nodes[SERVER];

		lan->nodes[MEMBER].habit = cases[i].habit;
		lan_settle(lan);
		mka_note_frames(server->mka, 0, false, cases[i].failed_frames);
		assert_int_equal(node_status(server).state, cases[i].state);
		assert_int_equal(node_status(server).obstacle, cases[i].obstacle);

		/* One good frame settles it, under later SAKs too. */
		mka_note_frames(server->mka, 0, true, 1000);
		assert_true(mka_rekey(server->mka));
		lan_run(lan, 1000);
		assert_int_equal(mka_transmit_sak(server->mka)->serial, 2);
		assert_int_equal(node_status(server).state, MKA_SECURE);
		lan_destroy(lan);
	}
}

TEST(forged_frames_cast_no_doubt_on_a_macsecd)
{
	struct lan *lan = lan_settled(2, "gcm-aes-xpn-256");

	mka_note_frames(lan->nodes[SERVER].mka, 0, false, 1000);
	assert_int_equal(state_of(lan, SERVER), MKA_SECURE);
	lan_destroy(lan);
}

TEST(a_link_is_not_secure_while_its_restarted_peer_lacks_the_sak)
{
	for (size_t restarted = SERVER; restarted <= MEMBER; restarted++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");

		lan->expect_no_loss = false;
		lan->nodes[restarted].settings.suite = macsec_suite_find("gcm-aes-256");
		node_start(&lan->nodes[restarted]);
		lan_run(lan, 2 * LAN_TICK_MS);
		assert_int_equal(state_of(lan, !restarted),
				 restarted == SERVER ? MKA_CIPHER_MISMATCH : MKA_KEY_NOT_ACCEPTED);
		lan_destroy(lan);
	}
}

TEST(our_mkpdus_announce_the_suite_and_have_the_icv_indicator_if_asked)
{
	struct lan *lan = lan_create(1, 2, "gcm-aes-xpn-128");

	lan->nodes[SERVER].settings.icv_indicator = true;
	lan_settle(lan);
	for (size_t i = 0; i < 2; i++) {
		const struct frame *frame = &lan->nodes[i].last_sent;
		const struct mkpdu mkpdu = frame_decoded(frame);

		assert_int_equal(mkpdu.suites.count, 1);
		assert_int_equal(mkpdu.suites.ids[0], 0x0080c20001000003);
		assert_int_equal(memcmp(frame->bytes + frame->length - 20, "\xff\0\0\x10", 4) == 0,
				 i == SERVER);
	}
	lan_destroy(lan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_foreign_server_is_given_a_true_cause_for_a_new_sak),
		cmocka_unit_test(a_server_that_ignores_pns_gets_a_new_mi_in_the_end),
		cmocka_unit_test(a_switch_may_take_long_to_program_a_sak_in_either_role),
		cmocka_unit_test(slow_hellos_hold_with_a_life_time_to_match_and_cause_no_chatter),
		cmocka_unit_test(
			a_peer_that_expires_between_hellos_is_named_and_one_that_lost_them_is_not),
		cmocka_unit_test(
			a_member_that_acknowledges_a_sak_is_believed_only_if_nothing_speaks_against_it),
		cmocka_unit_test(forged_frames_cast_no_doubt_on_a_macsecd),
		cmocka_unit_test(a_link_is_not_secure_while_its_restarted_peer_lacks_the_sak),
		cmocka_unit_test(our_mkpdus_announce_the_suite_and_have_the_icv_indicator_if_asked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
