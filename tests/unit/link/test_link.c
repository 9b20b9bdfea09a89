/* A link's changes: prepared without effect, then committed or abandoned. */
#include "src/link/health.h"
#include "src/link/static_keys.h"
#include "src/status/status.h"
#include "tests/unit/link/gateway.h"

#define A_LINKS LINK("one", 1) SENDS_AS("1") TX_SA(0, "a") TX_SA(1, "b")
#define B_ONE(vlan) LINK("one", vlan) PEER("1") RX_SA(0, "a") RX_SA(1, "b")
#define B_LINKS B_ONE(1) LINK("two", 2) PEER("3") RX_SA(0, "c")

static struct config *next;

static void start(void)
{
	use_links(&a, A_LINKS);
	use_links(&b, B_LINKS);
	assert_true(crosses(&a, 1));
}

static struct link_change prepare(struct gateway *gateway, const char *name, const char *links)
{
	struct link *link = link_of(gateway, name);
	struct link_change change = {link, .next = link->setup};

	next = config_load(write_site(gateway, links), stderr);
	assert_non_null(next);
	change.next.config = config_find_link(next, name);
	assert_true(link_prepare(&change, &static_key_source, &gateway->fault));
	return change;
}

TEST(a_change_says_whether_it_must_wait_for_the_workers)
{
	static const struct {
		const char *name, *link, *links;
		bool moves, must_wait;
	} cases[] = {
		{"no change", "one", B_ONE(1), false, false},
		{"a new key", "one", LINK("one", 1) PEER("1") RX_SA(0, "d"), false, false},
		{"another VLAN", "one", B_ONE(5), true, true},
		{"another link's key", "two", LINK("two", 2) PEER("1") RX_SA(0, "a"), false, true},
	};

	start();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct link_change change = prepare(&b, cases[i].link, cases[i].links);

		if (change.moves != cases[i].moves || change.must_wait != cases[i].must_wait)
			fail_msg("%s: moves %d, must wait %d", cases[i].name, change.moves,
				 change.must_wait);
		assert_true(crosses(&a, 1));
		link_abandon(&change);
		config_free(next);
		assert_true(crosses(&a, 1));
	}
}

TEST(a_commit_does_not_undo_a_rekey_since_the_change_was_prepared)
{
	start();

	struct link_change change = prepare(&a, "one", A_LINKS);
	struct key_source *keys = change.link->setup.keys;

	assert_int_equal(keys->type->rekey(keys, false, &a.fault), REKEY_DONE);
	link_commit(&change, false);
	assert_true(crosses(&a, 1));
	assert_int_equal(secy_active_tx_sa(link_secy(change.link)).an, 1);

	use_links(&a, A_LINKS);
	config_free(next);
}

TEST(a_link_follows_the_mtu_of_its_secure_port)
{
	start();

	struct link *link = link_of(&a, "one");

	queue_of(&a, "wan")->port->max_frame_bytes = 1014;
	health_check(link);
	assert_int_equal(link_usable_mtu(link), 1014 - 14 - 4 - 32);
	assert_true(crosses(&a, 1));
}

TEST(reading_the_status_changes_nothing)
{
	start();
	queue_offer(queue_of(&b, "wan"), 1, 0);
	run_gateways();

	const struct link *link = link_of(&b, "one");
	uint8_t before[sizeof(*link)];

	memcpy(before, link, sizeof(before));

	json_t *status = status_document(&b.site, NULL);
	const char *code;

	assert_int_equal(json_unpack(status, "{s[{s[{ss}]}]}", "links", "diagnoses", "code", &code),
			 0);
	assert_string_equal(code, "peer_in_clear");
	assert_memory_equal(before, link, sizeof(before));
	json_decref(status);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		GATEWAY_TEST(a_change_says_whether_it_must_wait_for_the_workers),
		GATEWAY_TEST(a_commit_does_not_undo_a_rekey_since_the_change_was_prepared),
		GATEWAY_TEST(a_link_follows_the_mtu_of_its_secure_port),
		GATEWAY_TEST(reading_the_status_changes_nothing),
	};

	return cmocka_run_group_tests(tests, gateways_begin, gateways_end);
}
