/* Links and ports come, go and move, all at once or not at all. */
#include <unistd.h>

#include "src/control/commands.h"
#include "src/status/status.h"
#include "tests/unit/link/gateway.h"

#define SENDER(name, vlan, sci, key) LINK(name, vlan) SENDS_AS(sci) TX_SA(0, key)
#define RECEIVER(name, vlan, sci, key) LINK(name, vlan) PEER(sci) RX_SA(0, key)
#define A_ONE SENDER("one", 1, "1", "a")
#define A_TWO SENDER("two", 2, "2", "b")
#define B_ONE RECEIVER("one", 1, "1", "a")
#define B_TWO RECEIVER("two", 2, "2", "b")
#define MEMIF_LINK(name, settings)                                                                 \
	"[[link]]\nname = \"" name "\"\ncipher = \"gcm-aes-128\"\n" settings                       \
	"clear = { memif = \"" name "-lan\", role = \"server\" }\n"                                \
	"secure = { memif = \"" name "-wan\", role = \"server\" }\n" SENDS_AS("9")

static json_int_t counter_of(const struct gateway *gateway, const char *link, const char *name)
{
	json_t *status = status_document(&gateway->site, link_of(gateway, link));
	json_int_t count;

	assert_int_equal(json_unpack(status, "{s[{s{sI}}]}", "links", "counters", name, &count), 0);
	json_decref(status);
	return count;
}

TEST(links_come_and_go_while_another_keeps_its_pns)
{
	use_links(&a, A_ONE);
	use_links(&b, B_ONE);
	assert_true(crosses(&a, 1));
	assert_false(crosses(&a, 2));

	use_links(&a, A_TWO A_ONE);
	use_links(&b, B_ONE B_TWO);
	assert_true(crosses(&a, 1));
	assert_true(crosses(&a, 2));

	use_links(&a, A_ONE);
	assert_true(crosses(&a, 1));
	assert_false(crosses(&a, 2));
	assert_int_equal(secy_active_tx_sa(link_secy(link_of(&a, "one"))).last_pn, 3);
	assert_int_equal(counter_of(&a, "one", "OutPktsEncrypted"), 3);
}

TEST(two_links_swap_their_vlans)
{
	use_links(&a, A_ONE A_TWO);
	use_links(&b, RECEIVER("one", 2, "1", "a") RECEIVER("two", 1, "2", "b"));
	assert_false(crosses(&a, 1));

	use_links(&b, B_ONE B_TWO);
	assert_true(crosses(&a, 1));
	assert_true(crosses(&a, 2));
}

TEST(a_key_takes_its_replay_window_to_another_link)
{
	use_links(&a, A_ONE);
	use_links(&b, B_ONE B_TWO);
	assert_true(crosses(&a, 1));

	struct queue *wan = queue_of(&b, "wan");

	use_links(&b, RECEIVER("one", 1, "2", "b") RECEIVER("two", 2, "1", "a"));
	wan->entering[--wan->entered].data[15] = 2; /* The same frame again, on VLAN 2. */
	run_gateways();
	assert_int_equal(counter_of(&b, "two", "InPktsLate"), 1);

	use_links(&a, SENDER("one", 2, "1", "a"));
	assert_true(crosses(&a, 2));
}

TEST(a_port_opens_with_its_first_link_and_closes_with_its_last)
{
	use_links(&a, A_ONE LINK_ON("two", "other", 2) CAK("c"));
	assert_non_null(queue_of(&a, "other"));

	const struct queue *lan = queue_of(&a, "lan");

	use_links(&a, A_ONE A_TWO);
	assert_null(queue_of(&a, "other"));
	assert_ptr_equal(queue_of(&a, "lan"), lan);
	assert_int_equal(a.site.port_count, 2);
}

TEST(a_ports_drops_are_counted_once_as_its_links_change)
{
	use_links(&a, A_ONE A_TWO);
	use_links(&b, B_ONE);
	assert_false(crosses(&a, 9));

	use_links(&a, A_TWO LINK_ON("one", "other", 1) CAK("c"));
	assert_false(crosses(&a, 9));
	assert_false(crosses(&a, 9));
	assert_int_equal(counter_of(&a, "one", "OutPktsNoLink"), 1);
	assert_int_equal(counter_of(&a, "two", "OutPktsNoLink"), 2);
}

TEST(links_that_come_together_share_the_spare_room_for_mkpdus)
{
	use_links(&a, A_ONE);
	use_links(&a, A_ONE LINK("2", 2) CAK("2") LINK("3", 3) CAK("3") LINK("4", 4) CAK("4"));
	assert_int_equal(mkpdu_queue_capacity(&link_of(&a, "4")->handle->mkpdus), 1023 / 4);
}

TEST(a_port_that_cannot_open_leaves_all_as_it_was)
{
	use_links(&a, A_ONE);
	use_links(&b, B_ONE);
	assert_false(try_links(&a, A_TWO MEMIF_LINK("good", "") MEMIF_LINK("site.toml/bad", "")));
	assert_non_null(strstr(a.fault.text, "bad-lan"));
	assert_int_equal(access("good-lan", F_OK), -1);
	assert_int_equal(a.site.link_count, 1);
	assert_true(crosses(&a, 1));
}

/* @return The exit status. The outcome must be the JSON in @p expected, but for its messages. */
static int expect_reload(const char *links, bool dry_run, const char *expected)
{
	const struct request request = {REQUEST_RELOAD, .dry_run = dry_run};
	json_t *reply = commands_answer(&a.site, write_site(&a, links), &request);
	json_t *outcome = json_object_get(reply, "reload"), *wanted = json_loads(expected, 0, NULL);
	const int status = (int)json_integer_value(json_object_get(reply, "exit"));

	json_object_del(outcome, "messages");
	if (!json_equal(outcome, wanted))
		fail_msg("%s", json_dumps(outcome, 0));
	json_decref(wanted);
	json_decref(reply);
	return status;
}

#define OUTCOME(applied, dry_run, changes, needs_restart)                                          \
	"{\"applied\": " #applied ", \"dry_run\": " #dry_run ", \"changes\": [" changes            \
	"], \"needs_restart\": [" needs_restart "]}"
#define WIDER_WINDOW "{\"link\": \"one\", \"text\": \"changed window from 1 to 9\"}"

TEST(a_dry_run_tells_what_a_reload_then_does)
{
	const char *links = MEMIF_LINK("one", "window = 9\n");

	use_links(&a, MEMIF_LINK("one", "window = 1\n"));
	assert_int_equal(expect_reload(links, true, OUTCOME(false, true, WIDER_WINDOW, "")), 0);
	assert_int_equal(secy_settings(link_secy(link_of(&a, "one")))->window, 1);
	assert_int_equal(expect_reload(links, false, OUTCOME(true, false, WIDER_WINDOW, "")), 0);
	assert_int_equal(secy_settings(link_secy(link_of(&a, "one")))->window, 9);
}

TEST(what_needs_a_restart_is_named_and_stops_the_rest)
{
	use_links(&a, MEMIF_LINK("one", "window = 1\n"));
	assert_int_equal(
		expect_reload("workers = [0]\n" MEMIF_LINK("one", "window = 9\n"), false,
			      OUTCOME(false, false, WIDER_WINDOW,
				      "\"[daemon]: changing workers needs a restart; restart "
				      "macsecd, or undo the change\"")),
		2);
	assert_int_equal(secy_settings(link_secy(link_of(&a, "one")))->window, 1);
}

TEST(a_file_with_a_fault_changes_nothing)
{
	use_links(&a, MEMIF_LINK("one", ""));
	assert_int_equal(expect_reload("[[link", false, OUTCOME(false, false, "", "")), 2);
	assert_int_equal(a.site.link_count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		GATEWAY_TEST(links_come_and_go_while_another_keeps_its_pns),
		GATEWAY_TEST(two_links_swap_their_vlans),
		GATEWAY_TEST(a_key_takes_its_replay_window_to_another_link),
		GATEWAY_TEST(a_port_opens_with_its_first_link_and_closes_with_its_last),
		GATEWAY_TEST(a_ports_drops_are_counted_once_as_its_links_change),
		GATEWAY_TEST(links_that_come_together_share_the_spare_room_for_mkpdus),
		GATEWAY_TEST(a_port_that_cannot_open_leaves_all_as_it_was),
		GATEWAY_TEST(a_dry_run_tells_what_a_reload_then_does),
		GATEWAY_TEST(what_needs_a_restart_is_named_and_stops_the_rest),
		GATEWAY_TEST(a_file_with_a_fault_changes_nothing),
	};

	return cmocka_run_group_tests(tests, gateways_begin, gateways_end);
}
