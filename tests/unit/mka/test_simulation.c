/* Seeded runs of random misfortune. To repeat some: test_mka_simulation FIRST_SEED COUNT. */
#include <stdlib.h>

#include "tests/unit/mka/lan.h"
#include "tests/unit/unit.h"

static uint64_t first_seed = 1;
static uint64_t storm_count = EMULATED ? 40 : 2000;

static struct lan *random_lan(uint64_t seed)
{
	static const char *const suites[] = {"gcm-aes-128", "gcm-aes-xpn-256", "aegis-128l"};
	struct lan *lan = lan_create(seed, 2 + seed % 4, suites[seed % ARRAY_SIZE(suites)]);
	bool with_fallback = lan_random(lan, 8) == 0;

	for (struct node *node = lan->nodes; node < lan->nodes + lan->node_count; node++) {
		node->settings.priority = lan_random(lan, 3);
		node->settings.delay_protect = lan_random(lan, 8) == 0;
		node->settings.final_pn = 100000;
		node->frames_per_tick = lan_random(lan, 100);
		node->caks[1] = lan_cak(2);
		node->caks[1].fallback = true;
		node->cak_count += with_fallback;
	}
	return lan;
}

static struct node *any_node(struct lan *lan)
{
	return &lan->nodes[lan_random(lan, lan->node_count)];
}

static void partition(struct lan *lan, uint32_t sides)
{
	for (size_t i = 0; i < lan->node_count; i++)
		for (size_t j = 0; j < lan->node_count; j++)
			lan->nodes[i].deaf_to[j] = (sides >> i ^ sides >> j) & 1;
}

static void strike(struct lan *lan)
{
	struct node *node = any_node(lan);

	switch (node->mka ? lan_random(lan, 8) : 0) {
	case 0:
		node_start(node);
		break;
	case 1:
		(lan_random(lan, 2) ? node_stop : node_leave)(node);
		break;
	case 2:
		partition(lan, lan_random(lan, 32));
		break;
	case 3:
		node->deaf_to[lan_random(lan, lan->node_count)] = true;
		break;
	case 4:
		mka_rekey(node->mka);
		break;
	case 5:
		node_inject(node, &any_node(lan)->last_distribution);
		break;
	case 6:
		node->settings.priority = lan_random(lan, 3);
		node_reload(node);
		break;
	default: /* Its twin appears: two boxes with one file. */
		node->settings.sci = any_node(lan)->settings.sci;
		node_start(node);
	}
}

static void heal(struct lan *lan)
{
	lan->loss_percent = lan->duplicate_percent = lan->max_delay_ms = 0;
	partition(lan, 0);
	for (struct node *node = lan->nodes; node < lan->nodes + lan->node_count; node++) {
		uint64_t sci = (UINT64_C(0x020000000000) + node->settings.source[5]) << 16 | 1;
		bool was_twin = node->settings.sci != sci;

		node->settings.sci = sci;
		if (!node->mka || was_twin)
			node_start(node);
	}
}

TEST(any_storm_ends_in_agreement_and_reuses_no_nonce)
{
	for (uint64_t seed = first_seed; seed < first_seed + storm_count; seed++) {
		struct lan *lan = random_lan(seed);

		lan->loss_percent = lan_random(lan, 60);
		lan->duplicate_percent = lan_random(lan, 20);
		lan->max_delay_ms = 1 << lan_random(lan, 12);
		lan_start_all(lan);
		for (int blows = 0; blows < 4; blows++) {
			lan_run(lan, lan_random(lan, 4) ? lan_random(lan, 1000) : 7000);
			strike(lan);
		}
		heal(lan);

		/* The dead must expire first. After that, agreement must last. */
		lan_run(lan, 2 * MKA_LIFE_MS);
		lan->expect_no_loss = true;
		lan_run(lan, MKA_LIFE_MS + MKA_HELLO_MS);
		lan_destroy(lan);
	}
}

static uint8_t any_priority(struct lan *lan)
{
	return lan_random(lan, 2) ? MKA_NEVER_SERVES : lan_random(lan, 3);
}

static unsigned int any_content(struct lan *lan)
{
	return lan_random(lan, 4) ? 1 << lan_random(lan, CONTENT_KINDS) : 0;
}

/* Some of the nodes replace their CAK: at once, or by giving it an end. */
static void change_caks(struct lan *lan, uint8_t name)
{
	for (struct node *node = lan->nodes; node < lan->nodes + lan->node_count; node++) {
		if (lan_random(lan, 3) == 0)
			continue;
		node->caks[1] = node->caks[0];
		node->caks[1].end = LAN_EPOCH + lan->now_ms / 1000 + lan_random(lan, 5);
		node->caks[0] = lan_cak(name);
		node->cak_count = 1 + lan_random(lan, 2);
		if (node->mka)
			node_reload(node);
	}
}

static void meddle(struct lan *lan, uint8_t cak_name)
{
	struct node *node = any_node(lan);

	lan->lost_content = any_content(lan);
	lan->held_content = any_content(lan);
	lan->held_content |= any_content(lan);
	lan->held_ms = lan_random(lan, MKA_LIFE_MS + MKA_HELLO_MS);
	switch (node->mka ? lan_random(lan, 4) : 0) {
	case 0:
		strike(lan);
		break;
	case 1:
		node_stop(node);
		break;
	case 2:
		node->settings.priority = any_priority(lan);
		node_reload(node);
		break;
	default:
		change_caks(lan, cak_name);
	}
}

/* The checks are those of promises.h, so each spell may last long enough to pass a deadline. */
TEST(no_choice_of_mkpdus_to_lose_or_hold_keeps_a_sak_or_a_frame_alive_too_long)
{
	for (uint64_t seed = first_seed; seed < first_seed + storm_count / 4; seed++) {
		struct lan *lan = random_lan(seed);
		bool delay_protect = lan_random(lan, 4) == 0;

		for (struct node *node = lan->nodes; node < lan->nodes + lan->node_count; node++) {
			node->settings.priority = node == lan->nodes ? 1 : any_priority(lan);
			node->settings.delay_protect = delay_protect;
			node->settings.rekey_after_ms = lan_random(lan, 4) ? 0 : 5000;
		}
		/* Two spokes that hear only the others. */
		lan->nodes[1].deaf_to[2] = lan->nodes[2].deaf_to[1] = lan_random(lan, 4) == 0;
		lan_start_all(lan);
		lan_run(lan, 2000);
		for (uint8_t spell = 0; spell < 3; spell++) {
			meddle(lan, 3 + spell);
			lan_run(lan, lan_random(lan, 2) ? lan_random(lan, 9000) : 36000);
		}

		lan->lost_content = lan->held_content = 0;
		lan->nodes[0].settings.priority = 1;
		for (struct node *node = lan->nodes; node < lan->nodes + lan->node_count; node++) {
			node->caks[0] = lan_cak(9);
			node->cak_count = 1;
			if (node->mka)
				node_reload(node);
		}
		heal(lan);
		lan_run(lan, 2 * MKA_LIFE_MS + MKA_HELLO_MS);
		lan_await(lan, 0);
		lan_destroy(lan);
	}
}

TEST(no_rollover_loses_a_frame_on_a_bad_line)
{
	for (uint64_t seed = first_seed; seed < first_seed + storm_count / 10; seed++) {
		struct lan *lan = random_lan(seed);
		uint8_t cak = 3;

		lan_start_all(lan);
		lan_await(lan, 1000);
		lan_run(lan, 1000);
		lan->expect_no_loss = true;
		lan->excuse_late = true; /* A second of lost MKPDUs looks like an attack. */
		lan->loss_percent = lan_random(lan, 15);
		lan->duplicate_percent = lan_random(lan, 20);
		lan->max_delay_ms = lan_random(lan, 200);
		for (int change = 0; change < 6; change++) {
			struct node *node = any_node(lan);

			assert_true(mka_rekey(node->mka));
			lan_run(lan, lan_random(lan, 1500));
			if (change % 3)
				continue;
			for (node = lan->nodes; node < lan->nodes + lan->node_count; node++) {
				node->caks[0] = lan_cak(cak);
				node->settings.priority = lan_random(lan, 3);
				node_reload(node);
				lan_run(lan, lan_random(lan, 500));
			}
			cak++;
		}
		lan_run(lan, 2 * MKA_LIFE_MS);
		for (size_t i = 0; i < lan->node_count; i++)
			assert_false(mka_rekey_pending(lan->nodes[i].mka));
		lan_destroy(lan);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_storm_ends_in_agreement_and_reuses_no_nonce),
		cmocka_unit_test(
			no_choice_of_mkpdus_to_lose_or_hold_keeps_a_sak_or_a_frame_alive_too_long),
		cmocka_unit_test(no_rollover_loses_a_frame_on_a_bad_line),
	};

	if (argc == 3) {
		first_seed = strtoull(argv[1], NULL, 0);
		storm_count = strtoull(argv[2], NULL, 0);
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
