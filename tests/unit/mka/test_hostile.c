/* Damaged, replayed and forged MKPDUs, and key servers that behave unlike ours. */
#include "src/mka/participant.h"
#include "tests/unit/mka/promises.h"
#include "tests/unit/unit.h"

/* As one who holds the CAK. */
static void inject(struct node *node, const struct mkpdu *mkpdu)
{
	const struct frame frame = frame_signed(node, mkpdu);

	node_inject(node, &frame);
}

/* The next MKPDU from a peer that has heard @p node. */
static void inject_as_live(struct node *node, struct mkpdu *mkpdu)
{
	struct mkpdu heard = frame_decoded(&node->last_sent);

	mkpdu->mn++;
	mkpdu->live.peers[0] = (struct mkpdu_peer){heard.mi, heard.mn};
	inject(node, mkpdu);
}

/* Leaves the member alone and fresh. @return A distribution to play to it. */
static struct mkpdu impersonate_server(struct lan *lan)
{
	lan->expect_no_loss = false;
	promises_forget(lan); /* The recorded SAK stands for a fresh one. */
	node_stop(&lan->nodes[0]);
	node_start(&lan->nodes[1]);
	return frame_decoded(&lan->nodes[0].last_distribution);
}

static bool has_kept_its_mi(const struct node *node, const struct mka_mi *mi)
{
	struct mkpdu last = frame_decoded(&node->last_sent);

	return mka_mi_equal(&last.mi, mi);
}

TEST(any_changed_bit_or_cut_is_counted_and_dropped)
{
	struct lan *lan = lan_settled(2, "gcm-aes-xpn-256");
	struct node *node = &lan->nodes[1];
	struct frame frame = lan->nodes[0].last_distribution;
	struct mka_status before = node_status(node);
	size_t length = frame.length;
	uint64_t dropped = 0;

	for (size_t bit = 0; bit < 8 * length; bit++) {
		frame.bytes[bit / 8] ^= 1 << bit % 8;
		node_inject(node, &frame);
		frame.bytes[bit / 8] ^= 1 << bit % 8;
	}
	for (frame.length = 0; frame.length < length; frame.length++)
		node_inject(node, &frame);
	for (int counter = MKA_MKPDUS_MALFORMED; counter <= MKA_MKPDUS_BAD_ICV; counter++) {
		assert_true(node_counter(node, counter) > 0);
		dropped += node_counter(node, counter);
	}
	assert_int_equal(dropped, 9 * length);
	assert_int_equal(node_counter(node, MKA_MKPDUS_SENT), before.counters[MKA_MKPDUS_SENT]);
	lan_destroy(lan);
}

TEST(replays_and_reflections_change_nothing)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct node *node = &lan->nodes[1];
	uint64_t generation = mka_generation(node->mka);
	struct mka_mi mi = node_status(node).mi;

	node_inject(node, &lan->nodes[0].last_distribution);
	node_inject(node, &node->last_sent);
	lan_run(lan, MKA_LIFE_MS);
	assert_int_equal(node_counter(node, MKA_MKPDUS_REPLAYED), 2);
	assert_int_equal(mka_generation(node->mka), generation);
	assert_true(has_kept_its_mi(node, &mi));
	lan_destroy(lan);
}

TEST(a_restarted_member_takes_no_sak_from_a_recording)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");

	impersonate_server(lan);
	node_inject(&lan->nodes[1], &lan->nodes[0].last_distribution);
	assert_int_equal(node_status(&lan->nodes[1]).state, MKA_NOT_HEARD);
	assert_null(mka_sak(lan->nodes[1].mka, 0));
	lan_destroy(lan);
}

/* Such a server waits out its least gap between SAKs, and meanwhile repeats the last. */
TEST(a_restarted_member_takes_no_sak_that_the_server_had_before_it_joined)
{
	for (size_t place = 0; place < 2; place++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");
		struct node *node = &lan->nodes[1];
		struct mkpdu offer = impersonate_server(lan);
		struct mkpdu hello = offer;
		struct mkpdu heard = frame_decoded(&node->last_sent);

		hello.sak.present = false;
		hello.use.keys[place] = offer.use.keys[0];
		hello.use.keys[!place] = offer.use.keys[1];
		hello.potential = (struct mkpdu_peer_list){1, {{heard.mi, heard.mn}}};
		inject(node, &hello);
		inject_as_live(node, &offer);
		assert_null(mka_sak(node->mka, 0));
		assert_int_equal(node_counter(node, MKA_SAKS_REFUSED), 1);

		offer.use.keys[0].ki.number = ++offer.sak.number;
		offer.use.keys[0].transmits = true;
		inject_as_live(node, &offer);
		assert_int_equal(node_status(node).state, MKA_SECURE);
		lan_destroy(lan);
	}
}

/* What a key server said, in turn, while the member was still its former self. */
static struct mkpdu earlier_mkpdu(const struct mkpdu *offer, unsigned int step)
{
	struct mkpdu mkpdu = *offer;

	mkpdu.mn = offer->mn + step;
	mkpdu.sak.present = step == 1;
	mkpdu.use.present = step >= 1;
	mkpdu.use.keys[0].transmits = step >= 2;
	return mkpdu;
}

/* Any of its four MKPDUs may arrive, late and out of order, and any silence may follow each. */
TEST(a_restarted_member_takes_no_old_sak_whichever_mkpdus_reach_it)
{
	for (unsigned int plan = 0; plan < 10 * 10 * 10; plan++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");
		struct node *node = &lan->nodes[1];
		const struct mkpdu first = impersonate_server(lan);
		struct mkpdu offer = earlier_mkpdu(&first, 3);
		bool has_seen_it = false;

		for (unsigned int rest = plan; rest > 0; rest /= 10) {
			struct mkpdu earlier = earlier_mkpdu(&first, rest % 5 % 4);

			if (rest % 5 < 4)
				inject(node, &earlier);
			has_seen_it |= rest % 5 < 4 && earlier.use.present;
			lan_run(lan, rest % 10 < 5 ? LAN_TICK_MS : MKA_LIFE_MS + LAN_TICK_MS);
		}
		/* Once the member has seen the SAK, the server may even hide that it uses it. */
		offer.sak.present = true;
		offer.use.present = !has_seen_it;
		inject_as_live(node, &offer);
		offer.use.present = true;
		inject_as_live(node, &offer);
		if (mka_sak(node->mka, 0))
			fail_msg("plan %u: the old SAK was taken", plan);

		offer.use.keys[0].ki.number = ++offer.sak.number;
		inject_as_live(node, &offer);
		assert_int_equal(node_status(node).state, MKA_SECURE);
		lan_destroy(lan);
	}
}

TEST(a_sak_that_has_been_dropped_is_never_taken_again)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct node *node = &lan->nodes[1];
	struct mkpdu offer = impersonate_server(lan);

	for (int round = 0; round < 2; round++) {
		offer.use.keys[0].transmits = false;
		inject_as_live(node, &offer);
		offer.use.keys[0].transmits = true;
		inject_as_live(node, &offer);
		assert_int_equal(node_status(node).state, round ? MKA_AWAITING_KEY : MKA_SECURE);
		lan_run(lan, 2 * MKA_LIFE_MS);
	}
	assert_int_equal(node_counter(node, MKA_SAKS_ACCEPTED), 1);
	assert_int_equal(node_counter(node, MKA_SAKS_REFUSED), 2);
	lan_destroy(lan);
}

TEST(a_member_takes_a_new_mi_before_it_forgets_a_key_server)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct node *node = &lan->nodes[1];
	struct mkpdu offer = impersonate_server(lan);
	struct mka_mi mi = frame_decoded(&node->last_sent).mi;

	offer.use.keys[0].receives = false;
	for (int server = 0; server <= PARTICIPANT_SERVERS_REMEMBERED; server++) {
		assert_true(has_kept_its_mi(node, &mi));
		offer.mi.bytes[0]++;
		inject_as_live(node, &offer);
		lan_run(lan, 200);
	}
	assert_false(has_kept_its_mi(node, &mi));
	assert_int_equal(node_counter(node, MKA_SAKS_ACCEPTED), PARTICIPANT_SERVERS_REMEMBERED);
	lan_destroy(lan);
}

TEST(a_member_that_is_left_out_asks_for_a_sak_and_then_takes_a_new_mi)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct node *node = &lan->nodes[1];
	struct mkpdu hello = impersonate_server(lan);
	struct mka_mi mi = frame_decoded(&node->last_sent).mi;

	hello.sak.present = false;
	hello.use.keys[0].transmits = true;
	for (int second = 1; second < 16; second++) {
		inject_as_live(node, &hello);
		lan_run(lan, 1000);

		assert_true(has_kept_its_mi(node, &mi));
		assert_int_equal(frame_decoded(&node->last_sent).extension.replace,
				 second >= 4 ? hello.use.keys[0].ki.number : 0);
	}
	lan_run(lan, 1000);
	assert_false(has_kept_its_mi(node, &mi));
	assert_int_equal(node_status(node).state, MKA_NO_PEER);
	lan_destroy(lan);
}

TEST(a_sak_needs_the_elected_server_and_the_right_wrapping)
{
	for (int flaw = 0; flaw < 3; flaw++) {
		struct lan *lan = lan_settled(2, "gcm-aes-128");
		struct mkpdu offer = impersonate_server(lan);

		offer.key_server = flaw != 0;
		offer.priority += flaw == 1;
		offer.sak.wrapped[0] ^= flaw == 2;
		inject_as_live(&lan->nodes[1], &offer);
		assert_int_equal(node_counter(&lan->nodes[1], MKA_SAKS_ACCEPTED), 0);
		lan_destroy(lan);
	}
}

TEST(a_server_of_version_1_leaves_the_sscis_to_its_members)
{
	for (uint32_t server_ssci = 1; server_ssci <= 2; server_ssci++) {
		struct lan *lan = lan_settled(2, "gcm-aes-xpn-128");
		struct node *node = &lan->nodes[1];
		struct mkpdu offer = impersonate_server(lan);

		offer.version = 1;
		offer.priority = 0;
		offer.sci = node->settings.sci + (server_ssci == 1 ? 1 : -1);
		inject_as_live(node, &offer);
		assert_int_equal(mka_sak(node->mka, 0)->senders[0].ssci, server_ssci);
		assert_int_equal(mka_sak(node->mka, 0)->ssci, 3 - server_ssci);
		lan_destroy(lan);
	}
}

TEST(a_latecomer_that_was_given_the_same_sak_is_received)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct node *node = &lan->nodes[1];
	struct mkpdu latecomer = frame_decoded(&node->last_sent);

	latecomer.mi.bytes[0]++;
	latecomer.sci++;
	latecomer.extension.present = false;
	inject_as_live(node, &latecomer);
	assert_int_equal(mka_sak(node->mka, 0)->senders[1].sci, latecomer.sci);
	lan_destroy(lan);
}

TEST(a_member_that_stops_reporting_the_sak_gets_another)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct mkpdu forgetful = frame_decoded(&lan->nodes[1].last_sent);

	forgetful.use.present = false;
	inject_as_live(&lan->nodes[0], &forgetful);
	assert_int_equal(node_counter(&lan->nodes[0], MKA_SAKS_GENERATED), 2);
	lan_destroy(lan);
}

TEST(an_mi_that_another_uses_is_given_up)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct mkpdu clash = frame_decoded(&lan->nodes[1].last_sent);

	clash.sci++;
	inject(&lan->nodes[1], &clash);
	lan_run(lan, 2 * MKA_LIFE_MS);
	assert_false(has_kept_its_mi(&lan->nodes[1], &clash.mi));
	lan_destroy(lan);
}

TEST(a_flood_of_old_identities_displaces_no_live_peer_and_draws_few_answers)
{
	struct lan *lan = lan_settled(2, "gcm-aes-128");
	struct node *node = &lan->nodes[0];
	struct mkpdu ghost = frame_decoded(&lan->nodes[1].last_sent);
	uint64_t sent = node_counter(node, MKA_MKPDUS_SENT);

	ghost.live.count = 0;
	for (uint32_t i = 0; i < 5000; i++) {
		memcpy(&ghost.mi, &i, sizeof(i));
		inject(node, &ghost);
		if (i % 50 == 0)
			lan_run(lan, LAN_TICK_MS);
	}
	assert_in_range(node_counter(node, MKA_MKPDUS_SENT) - sent, 1, 100 + PARTICIPANT_BURST);
	assert_int_equal(node_counter(node, MKA_SAKS_GENERATED), 1);
	lan_destroy(lan);
}

TEST(a_member_too_many_is_counted)
{
	struct lan *lan = lan_settled(2, "gcm-aes-xpn-256");
	struct node *node = &lan->nodes[0];
	struct mkpdu joiner = frame_decoded(&lan->nodes[1].last_sent);

	for (int i = 0; i < MKA_MAX_PEERS; i++) {
		joiner.mi.bytes[0]++;
		joiner.sci++;
		inject_as_live(node, &joiner);
	}
	assert_int_equal(node_status(node).live_peers, MKA_MAX_PEERS);
	assert_int_equal(node_counter(node, MKA_MKPDUS_NO_ROOM), 1);
	lan_destroy(lan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_changed_bit_or_cut_is_counted_and_dropped),
		cmocka_unit_test(replays_and_reflections_change_nothing),
		cmocka_unit_test(a_restarted_member_takes_no_sak_from_a_recording),
		cmocka_unit_test(
			a_restarted_member_takes_no_sak_that_the_server_had_before_it_joined),
		cmocka_unit_test(a_restarted_member_takes_no_old_sak_whichever_mkpdus_reach_it),
		cmocka_unit_test(a_sak_that_has_been_dropped_is_never_taken_again),
		cmocka_unit_test(a_member_takes_a_new_mi_before_it_forgets_a_key_server),
		cmocka_unit_test(a_member_that_is_left_out_asks_for_a_sak_and_then_takes_a_new_mi),
		cmocka_unit_test(a_sak_needs_the_elected_server_and_the_right_wrapping),
		cmocka_unit_test(a_server_of_version_1_leaves_the_sscis_to_its_members),
		cmocka_unit_test(a_latecomer_that_was_given_the_same_sak_is_received),
		cmocka_unit_test(a_member_that_stops_reporting_the_sak_gets_another),
		cmocka_unit_test(an_mi_that_another_uses_is_given_up),
		cmocka_unit_test(
			a_flood_of_old_identities_displaces_no_live_peer_and_draws_few_answers),
		cmocka_unit_test(a_member_too_many_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
