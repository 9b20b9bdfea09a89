/* Who is in a group: one that is full, a member that says goodbye, and links of one gateway. */
#include "tests/unit/mka/lan.h"
#include "tests/unit/unit.h"

enum {
	FULL = MKA_MAX_PEERS + 1
};

/* Exactly a full group is secure and hears one another, and everyone says that it is full. */
static void check_one_full_group(const struct lan *lan)
{
	const struct node *end = lan->nodes + lan->node_count;
	size_t secure = 0;

	for (const struct node *node = lan->nodes; node < end; node++) {
		const struct mka_status status = node_status(node);

		if (status.state != MKA_SECURE) {
			assert_int_equal(status.state, MKA_GROUP_FULL);
			continue;
		}
		secure++;
		assert_true(status.turns_away);
		for (const struct node *to = lan->nodes; to < end; to++)
			if (to != node && node_status(to).state == MKA_SECURE &&
			    !node_reaches(node, to))
				lan_fail(lan, "the group has split");
	}
	assert_int_equal(secure, FULL);
}

TEST(a_newcomer_displaces_nobody_even_when_a_member_restarts)
{
	struct lan *lan = lan_create(1, FULL + 1, "gcm-aes-xpn-256");

	for (size_t i = 1; i <= FULL; i++)
		node_start(&lan->nodes[i]);
	lan_await(lan, 5000);
	lan_run(lan, 2000);
	node_start(&lan->nodes[0]); /* It has the best claim to be key server. */
	for (size_t restarted = 1; restarted <= 7; restarted += 6) {
		lan_run(lan, 4000);
		check_one_full_group(lan);
		node_start(&lan->nodes[restarted]);
	}
	lan_run(lan, 8000);
	check_one_full_group(lan);
	assert_int_equal(node_status(&lan->nodes[0]).state, MKA_GROUP_FULL);

	node_leave(&lan->nodes[20]);
	lan_await(lan, 5000);
	assert_false(node_status(&lan->nodes[1]).turns_away);
	lan_destroy(lan);
}

TEST(too_many_that_start_at_once_on_a_bad_line_end_as_one_group)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		struct lan *lan = lan_create(seed, FULL + seed, "gcm-aes-128");

		lan->loss_percent = 20;
		lan->max_delay_ms = 100;
		for (size_t i = 0; i < lan->node_count; i++)
			lan->nodes[i].settings.priority = lan_random(lan, 3);
		lan_start_all(lan);
		lan_run(lan, 2000);
		lan->loss_percent = lan->max_delay_ms = 0;
		lan_run(lan, 2 * MKA_LIFE_MS);
		check_one_full_group(lan);
		lan_destroy(lan);
	}
}

/* The new server has nothing to lose, and so transmits as soon as one member has its SAK. */
TEST(members_wait_a_hello_for_each_other_when_a_new_key_server_comes)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		struct lan *lan = lan_create(seed, 3, "gcm-aes-xpn-128");
		struct node *one = &lan->nodes[1], *other = &lan->nodes[2];

		node_start(one);
		node_start(other);
		lan_await(lan, 5000);
		lan->max_delay_ms = 300;
		node_start(&lan->nodes[0]);
		for (const uint64_t end = lan->now_ms + MKA_HELLO_MS; lan->now_ms < end;) {
			lan_run(lan, 10);
			if (!node_reaches(one, other) || !node_reaches(other, one))
				lan_fail(lan, "two members lose frames");
		}
		lan_await(lan, 3 * MKA_LIFE_MS);
		lan_destroy(lan);
	}
}

TEST(a_farewell_is_noticed_at_once_and_no_earlier_mkpdu_undoes_it)
{
	for (size_t leaver = 0; leaver < 2; leaver++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");
		struct node *stays = &lan->nodes[!leaver];
		const struct frame earlier = lan->nodes[leaver].last_sent;

		lan->expect_no_loss = false;
		node_leave(&lan->nodes[leaver]);
		lan_run(lan, LAN_TICK_MS);
		assert_int_equal(node_status(stays).state, MKA_NO_PEER);
		node_inject(stays, &earlier);
		assert_int_equal(node_status(stays).state, MKA_NO_PEER);

		const struct frame farewell = lan->nodes[leaver].last_sent;

		node_start(&lan->nodes[leaver]);
		lan_await(lan, 500);
		lan->expect_no_loss = true;
		for (int second = 0; second < 20; second++) {
			node_inject(stays, &farewell);
			assert_int_equal(node_status(stays).state, MKA_SECURE);
			lan_run(lan, 1000);
		}
		lan_destroy(lan);
	}
}

TEST(the_others_change_their_sak_at_once_when_the_key_server_leaves)
{
	struct lan *lan = lan_settled(3, "gcm-aes-xpn-128");
	const uint64_t serial = mka_transmit_sak(lan->nodes[2].mka)->serial;

	node_leave(&lan->nodes[0]);
	lan_run(lan, 500);
	assert_true(mka_transmit_sak(lan->nodes[2].mka)->serial > serial);
	lan_destroy(lan);
}

TEST(two_links_of_one_gateway_that_hear_each_other_send_nothing_until_they_are_parted)
{
	struct lan *lan = lan_create(1, 3, "gcm-aes-128");

	lan->nodes[2].settings.gateway = lan->nodes[1].settings.gateway;
	lan_start_all(lan);
	lan_run(lan, MKA_LIFE_MS);
	for (size_t i = 1; i <= 2; i++) {
		assert_int_equal(node_status(&lan->nodes[i]).state, MKA_LOOPED);
		assert_null(mka_transmit_sak(lan->nodes[i].mka));
	}
	node_stop(&lan->nodes[2]);
	lan_await(lan, MKA_LIFE_MS + 1000);
	lan_destroy(lan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_newcomer_displaces_nobody_even_when_a_member_restarts),
		cmocka_unit_test(too_many_that_start_at_once_on_a_bad_line_end_as_one_group),
		cmocka_unit_test(members_wait_a_hello_for_each_other_when_a_new_key_server_comes),
		cmocka_unit_test(a_farewell_is_noticed_at_once_and_no_earlier_mkpdu_undoes_it),
		cmocka_unit_test(the_others_change_their_sak_at_once_when_the_key_server_leaves),
		cmocka_unit_test(
			two_links_of_one_gateway_that_hear_each_other_send_nothing_until_they_are_parted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
