/* What a link asks of its key source, under static keys and under key agreement. */
#include <unistd.h>

#include "tests/unit/link/gateway.h"

enum {
	AGREEMENT_ROUNDS = 2000,
	ROUND_US = 10000,
};

#define A_STATIC LINK("one", 1) SENDS_AS("1") TX_SA(0, "a") TX_SA(1, "b")
#define B_STATIC LINK("one", 1) SENDS_AS("2") PEER("1") RX_SA(0, "a") RX_SA(1, "b")
#define A_AGREED LINK("one", 1) SENDS_AS("1") CAK("c")
#define B_AGREED LINK("one", 1) SENDS_AS("2") CAK("c")

static enum rekey_result rekey(struct gateway *gateway, bool again)
{
	struct key_source *keys = link_of(gateway, "one")->setup.keys;

	return keys->type->rekey(keys, again, &gateway->fault);
}

static bool reset_rx(struct gateway *gateway)
{
	struct key_source *keys = link_of(gateway, "one")->setup.keys;

	return keys->type->reset_rx(keys, &gateway->fault);
}

static struct tx_sa_view active_sa(const struct gateway *gateway)
{
	return secy_active_tx_sa(link_secy(link_of(gateway, "one")));
}

static void run_a_while(int *rounds)
{
	assert_true(++*rounds < AGREEMENT_ROUNDS);
	run_gateways();
	usleep(ROUND_US);
}

static void await_agreement(void)
{
	for (int rounds = 0; link_of(&a, "one")->trouble || link_of(&b, "one")->trouble;)
		run_a_while(&rounds);
}

TEST(static_keys_rekey_to_the_next_sa_and_a_reload_keeps_it)
{
	use_links(&a, A_STATIC);
	use_links(&b, B_STATIC);
	assert_null(link_of(&a, "one")->trouble);
	assert_true(crosses(&a, 1));

	assert_int_equal(rekey(&a, false), REKEY_DONE);
	use_links(&a, A_STATIC);
	assert_true(crosses(&a, 1));
	assert_int_equal(active_sa(&a).an, 1);
	assert_int_equal(active_sa(&a).last_pn, 1);
}

TEST(static_keys_say_what_they_lack)
{
	use_links(&a, LINK("one", 1) SENDS_AS("1") TX_SA(0, "a"));
	assert_int_equal(rekey(&a, false), REKEY_FAILED);
	assert_non_null(strstr(a.fault.text, "no other transmit SA"));

	use_links(&a, LINK("one", 1) SENDS_AS("1"));
	assert_string_equal(link_of(&a, "one")->trouble, "it has no SA");
}

TEST(static_keys_refuse_a_replay_until_reset_rx)
{
	use_links(&a, A_STATIC);
	use_links(&b, B_STATIC);
	assert_true(crosses(&a, 1));

	struct queue *wan = queue_of(&b, "wan");

	wan->entered--;
	run_gateways();
	assert_int_equal(inbound_count(link_of(&b, "one"), MACSEC_IN_LATE), 1);

	assert_true(reset_rx(&b));
	wan->entered--;
	run_gateways();
	assert_int_equal(inbound_count(link_of(&b, "one"), MACSEC_IN_OK), 2);
}

TEST(agreement_is_in_trouble_until_it_has_a_peer)
{
	use_links(&a, A_AGREED);
	assert_string_equal(link_of(&a, "one")->trouble, "no key has been agreed");
	assert_int_equal(rekey(&a, false), REKEY_FAILED);
	assert_false(reset_rx(&a));
	assert_null(a.site.services.journal);

	use_links(&b, B_AGREED);
	await_agreement();
	assert_true(crosses(&a, 1));
	assert_true(crosses(&b, 1));
}

TEST(agreement_rekeys_once_its_peer_has_answered)
{
	use_links(&a, A_AGREED);
	use_links(&b, B_AGREED);
	await_agreement();

	const unsigned int an = active_sa(&a).an;
	enum rekey_result result = rekey(&a, false);

	assert_int_equal(result, REKEY_PENDING);
	for (int rounds = 0; (result = rekey(&a, true)) == REKEY_PENDING;)
		run_a_while(&rounds);
	assert_int_equal(result, REKEY_DONE);
	assert_int_not_equal(active_sa(&a).an, an);
	assert_true(crosses(&a, 1));
}

TEST(a_link_changes_its_key_source_and_comes_back_above_its_pns)
{
	use_links(&a, A_STATIC);
	use_links(&b, B_STATIC);
	assert_true(crosses(&a, 1));

	use_links(&a, A_AGREED);
	assert_false(crosses(&a, 1));
	use_links(&b, B_AGREED);
	await_agreement();
	assert_true(crosses(&b, 1));

	use_links(&a, A_STATIC);
	assert_false(crosses(&b, 1));
	use_links(&b, B_STATIC);
	assert_true(crosses(&a, 1));
	assert_true(active_sa(&a).last_pn > 1);
}

TEST(a_link_that_moves_keeps_its_session)
{
	use_links(&a, A_AGREED);
	use_links(&b, B_AGREED);
	await_agreement();

	const struct tx_state *state = active_sa(&a).state;

	use_links(&a, LINK("one", 7) SENDS_AS("1") CAK("c"));
	use_links(&b, LINK("one", 7) SENDS_AS("2") CAK("c"));
	assert_true(crosses(&a, 7));
	assert_ptr_equal(active_sa(&a).state, state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		GATEWAY_TEST(static_keys_rekey_to_the_next_sa_and_a_reload_keeps_it),
		GATEWAY_TEST(static_keys_say_what_they_lack),
		GATEWAY_TEST(static_keys_refuse_a_replay_until_reset_rx),
		GATEWAY_TEST(agreement_is_in_trouble_until_it_has_a_peer),
		GATEWAY_TEST(agreement_rekeys_once_its_peer_has_answered),
		GATEWAY_TEST(a_link_changes_its_key_source_and_comes_back_above_its_pns),
		GATEWAY_TEST(a_link_that_moves_keeps_its_session),
	};

	return cmocka_run_group_tests(tests, gateways_begin, gateways_end);
}
