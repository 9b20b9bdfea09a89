/* Changes of CAK: by the calendar, by reload, and to the fallback. */
#include "tests/unit/mka/lan.h"
#include "tests/unit/unit.h"

static void assert_all_use(const struct lan *lan, uint8_t name)
{
	for (size_t i = 0; i < lan->node_count; i++)
		assert_int_equal(node_status(&lan->nodes[i]).ckn.bytes[0], name);
}

static int cak_state(const struct node *node, size_t index)
{
	struct mka_cak_status status;

	return mka_cak_status(node->mka, index, &status) ? (int)status.state : -1;
}

TEST(one_key_follows_another_without_loss_though_the_clocks_differ)
{
	for (int64_t error = -20; error <= 20; error += 5) {
		struct lan *lan = lan_create(1, 3, "gcm-aes-xpn-128");

		for (struct node *node = lan->nodes; node < lan->nodes + 3; node++) {
			node->caks[node->cak_count++] = lan_cak(2);
			node->caks[0].end = node->caks[1].start = LAN_EPOCH + 60;
		}
		lan->nodes[1].clock_error = error;
		lan_settle(lan);
		assert_all_use(lan, 1);
		assert_int_equal(cak_state(&lan->nodes[0], 1), MKA_CAK_PENDING);
		lan_run(lan, 90000);
		assert_all_use(lan, 2);
		assert_int_equal(cak_state(&lan->nodes[0], 0), MKA_CAK_EXPIRED);
		assert_int_equal(cak_state(&lan->nodes[0], 1), MKA_CAK_ACTIVE);
		lan_destroy(lan);
	}
}

TEST(the_end_of_the_only_key_ends_the_session_at_once)
{
	struct lan *lan = lan_create(1, 2, "gcm-aes-128");

	lan->nodes[1].caks[0].end = LAN_EPOCH + 20;
	lan_settle(lan);
	lan_run(lan, 19900 - lan->now_ms);
	lan->expect_no_loss = false;
	lan_run(lan, 100);
	assert_int_equal(node_status(&lan->nodes[1]).state, MKA_NO_VALID_KEY);
	assert_null(mka_sak(lan->nodes[1].mka, 0));
	lan_run(lan, 100);
	assert_int_equal(node_status(&lan->nodes[0]).state, MKA_NO_PEER);
	lan_destroy(lan);
}

TEST(a_cak_is_replaced_by_reload_in_either_order_and_under_either_name)
{
	for (size_t variant = 0; variant < 4; variant++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");
		struct node *first = &lan->nodes[variant % 2];
		struct node *second = &lan->nodes[!(variant % 2)];
		struct mka_cak cak = lan_cak(2);

		if (variant >= 2)
			cak.ckn = first->caks[0].ckn;
		first->caks[0] = second->caks[0] = cak;
		node_reload(first);
		lan_run(lan, MKA_CAK_GRACE_MS - 1000);
		assert_int_equal(cak_state(first, 0), MKA_CAK_STANDBY);
		assert_int_equal(cak_state(first, 1), MKA_CAK_RETIRING);
		node_reload(second);
		lan_run(lan, 500);
		assert_int_equal(cak_state(first, 1), -1);
		assert_int_equal(cak_state(second, 1), -1);
		assert_int_equal(mka_transmit_sak(second->mka)->serial, 2);
		lan_run(lan, MKA_CAK_GRACE_MS);
		lan_destroy(lan);
	}
}

TEST(a_removed_cak_admits_nobody_and_ends_with_its_grace)
{
	struct lan *lan = lan_create(1, 3, "gcm-aes-128");
	struct node *node = &lan->nodes[0];

	node_start(node);
	node_start(&lan->nodes[1]);
	lan_await(lan, 500);
	node->caks[0] = lan_cak(2);
	node_reload(node);
	node_start(&lan->nodes[2]);
	lan_run(lan, MKA_CAK_GRACE_MS - LAN_TICK_MS);
	assert_int_equal(node_status(node).live_peers, 1);
	assert_false(node_reaches(&lan->nodes[2], node));
	lan_run(lan, LAN_TICK_MS);
	assert_null(mka_transmit_sak(node->mka));
	lan_destroy(lan);
}

/* A hub, which is the only key server, and two spokes. */
static struct lan *hub_and_spokes(void)
{
	struct lan *lan = lan_create(1, 3, "gcm-aes-128");

	lan->nodes[1].settings.priority = lan->nodes[2].settings.priority = MKA_NEVER_SERVES;
	lan_settle(lan);
	lan->expect_no_loss = false;
	return lan;
}

static void shut_out_by_reload(struct lan *lan)
{
	for (struct node *spoke = lan->nodes + 1; spoke < lan->nodes + 3; spoke++) {
		spoke->caks[0] = lan_cak(2);
		node_reload(spoke);
	}
}

static void shut_out_by_calendar(struct lan *lan)
{
	for (struct node *spoke = lan->nodes + 1; spoke < lan->nodes + 3; spoke++) {
		spoke->caks[spoke->cak_count++] = lan_cak(2);
		spoke->caks[0].end = LAN_EPOCH + lan->now_ms / 1000;
		node_reload(spoke);
	}
}

static void switch_off(struct lan *lan)
{
	node_stop(&lan->nodes[0]);
}

static void (*const ways_to_lose_the_hub[])(struct lan *) = {shut_out_by_reload,
							     shut_out_by_calendar, switch_off};

TEST(a_sak_without_a_successor_is_reported_overdue_and_ends_in_time)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways_to_lose_the_hub); i++) {
		struct lan *lan = hub_and_spokes();
		struct node *spoke = &lan->nodes[1];

		ways_to_lose_the_hub[i](lan);
		lan_run(lan, LAN_REKEY_PATIENCE_MS - LAN_TICK_MS);
		assert_false(node_status(spoke).rekey_overdue);
		lan_run(lan, MKA_LIFE_MS + 2 * LAN_TICK_MS);
		assert_true(node_reaches(spoke, &lan->nodes[2]));
		assert_true(node_status(spoke).rekey_overdue);
		lan_run(lan, MKA_REVOCATION_MS - LAN_REKEY_PATIENCE_MS - MKA_LIFE_MS - LAN_TICK_MS);
		for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
			assert_null(mka_sak(spoke->mka, an));
		assert_int_equal(node_status(spoke).state, MKA_NO_KEY_SERVER);
		assert_true(node_status(spoke).rekey_overdue);

		spoke->settings.priority = 1;
		node_reload(spoke);
		lan_run(lan, 1000);
		assert_true(node_reaches(spoke, &lan->nodes[2]));
		assert_false(node_status(spoke).rekey_overdue);
		lan_destroy(lan);
	}
}

TEST(the_grace_can_be_cut_short_and_spares_a_sak_that_needs_none)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways_to_lose_the_hub); i++) {
		struct lan *lan = hub_and_spokes();
		struct node *spoke = &lan->nodes[1];

		mka_end_grace(spoke->mka);
		node_reload(spoke);
		assert_true(lan_connected(lan));
		ways_to_lose_the_hub[i](lan);
		lan_run(lan, ways_to_lose_the_hub[i] == switch_off ? MKA_LIFE_MS + LAN_TICK_MS : 0);
		assert_non_null(mka_transmit_sak(spoke->mka));
		mka_end_grace(spoke->mka);
		node_reload(spoke);
		for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
			assert_null(mka_sak(spoke->mka, an));
		lan_run(lan, LAN_REKEY_PATIENCE_MS);
		assert_true(node_status(spoke).rekey_overdue);
		lan_destroy(lan);
	}
}

TEST(a_cak_that_is_put_back_gets_a_new_sak_without_loss)
{
	for (size_t i = 0; i < 2; i++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");

		for (uint8_t name = 2; name >= 1; name--) {
			lan->nodes[i].caks[0] = lan_cak(name);
			node_reload(&lan->nodes[i]);
			lan_run(lan, 10000);
		}
		lan_run(lan, MKA_REVOCATION_MS);
		assert_int_equal(node_counter(&lan->nodes[0], MKA_SAKS_GENERATED), 2);
		lan_destroy(lan);
	}
}

TEST(a_reload_that_changes_nothing_keeps_the_sak)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	uint64_t generation = mka_generation(lan->nodes[0].mka);

	node_reload(&lan->nodes[0]);
	node_reload(&lan->nodes[1]);
	lan_run(lan, 2 * MKA_LIFE_MS);
	assert_int_equal(mka_generation(lan->nodes[0].mka), generation);
	lan_destroy(lan);
}

TEST(the_fallback_serves_while_the_primary_keys_differ)
{
	for (size_t erring = 0; erring < 2; erring++) {
		struct lan *lan = lan_create(1, 2, "gcm-aes-256");

		for (struct node *node = lan->nodes; node < lan->nodes + 2; node++) {
			node->caks[node->cak_count++] = lan_cak(9);
			node->caks[1].fallback = true;
		}
		lan_settle(lan);
		assert_all_use(lan, 1);
		for (uint8_t name = 2; name >= 1; name--) {
			lan->nodes[erring].caks[0] = lan_cak(name);
			node_reload(&lan->nodes[erring]);
			lan_run(lan, 2 * MKA_LIFE_MS);
			assert_all_use(lan, name == 1 ? 1 : 9);
		}
		lan_destroy(lan);
	}
}

TEST(the_fallback_stays_out_of_a_planned_change)
{
	struct lan *lan = lan_create(1, 2, "gcm-aes-128");

	for (struct node *node = lan->nodes; node < lan->nodes + 2; node++) {
		node->caks[node->cak_count++] = lan_cak(2);
		node->caks[node->cak_count++] = lan_cak(9);
		node->caks[0].end = node->caks[1].start = LAN_EPOCH + 20;
		node->caks[2].fallback = true;
	}
	lan->nodes[1].clock_error = -1;
	lan_settle(lan);

	uint64_t generated = node_counter(&lan->nodes[0], MKA_SAKS_GENERATED);

	lan_run(lan, 30000);
	assert_all_use(lan, 2);
	assert_int_equal(node_counter(&lan->nodes[0], MKA_SAKS_GENERATED), generated + 1);
	lan_destroy(lan);
}

TEST(members_follow_the_key_server_whatever_their_own_order)
{
	struct lan *lan = lan_create(1, 2, "gcm-aes-128");

	lan->nodes[0].caks[1] = lan->nodes[1].caks[0] = lan_cak(2);
	lan->nodes[1].caks[1] = lan_cak(1);
	lan->nodes[0].cak_count = lan->nodes[1].cak_count = 2;
	lan_settle(lan);

	uint64_t generated = node_counter(&lan->nodes[0], MKA_SAKS_GENERATED);

	lan_run(lan, 30000);
	assert_all_use(lan, 2);
	assert_int_equal(node_counter(&lan->nodes[0], MKA_SAKS_GENERATED), generated);
	lan_destroy(lan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_key_follows_another_without_loss_though_the_clocks_differ),
		cmocka_unit_test(the_end_of_the_only_key_ends_the_session_at_once),
		cmocka_unit_test(a_cak_is_replaced_by_reload_in_either_order_and_under_either_name),
		cmocka_unit_test(a_removed_cak_admits_nobody_and_ends_with_its_grace),
		cmocka_unit_test(a_sak_without_a_successor_is_reported_overdue_and_ends_in_time),
		cmocka_unit_test(the_grace_can_be_cut_short_and_spares_a_sak_that_needs_none),
		cmocka_unit_test(a_cak_that_is_put_back_gets_a_new_sak_without_loss),
		cmocka_unit_test(a_reload_that_changes_nothing_keeps_the_sak),
		cmocka_unit_test(the_fallback_serves_while_the_primary_keys_differ),
		cmocka_unit_test(the_fallback_stays_out_of_a_planned_change),
		cmocka_unit_test(members_follow_the_key_server_whatever_their_own_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
