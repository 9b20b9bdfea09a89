/* Which frames show that another box sends with our key and our nonces. */
#include "tests/unit/secy/fixture.h"

static struct packet packet, before;

/* Our end: it has sent PNs 100 and 101, and receives SCI_B under another key. */
static struct macsec_secy *our_secy(struct macsec_settings settings)
{
	struct macsec_secy *secy = sender(settings, 100);
	struct macsec_sa_params peers = sa_params(0, 1);

	peers.key[0] ^= 1;
	assert_int_equal(macsec_secy_add_rx_sa(secy, SCI_B, &peers), 0);
	tx_state_begin_at(secy->tx_sas[0].tx, 100);
	for (int i = 0; i < 2; i++) {
		packet_clear(&packet, 60);
		protect(secy, &packet);
	}
	return secy;
}

/* The frame comes twice, since the first only makes a receive SA that it names begin to fail. */
static bool stops_key(struct macsec_settings ours)
{
	struct macsec_secy *secy = our_secy(ours);

	for (int i = 0; i < 2; i++) {
		packet_copy(&packet, &before);
		if (secy_parse(secy, &packet.frame, 1).strays)
			secy_stop_shared_keys(secy, &packet.frame, 1, scratch);
		assert_memory_equal(packet.frame.data, before.frame.data, before.frame.length);
		secy_open(secy, &packet.frame, 1, scratch);
		secy_accept(secy, &packet.frame, 1);
		assert_false(macsec_verdict_passes(packet.frame.verdict));
	}
	packet_clear(&packet, 60);

	bool stopped = protect(secy, &packet) == MACSEC_OUT_PN_EXHAUSTED;

	macsec_secy_destroy(secy);
	return stopped;
}

TEST(only_an_authentic_frame_with_our_nonce_and_a_pn_that_we_never_sent_stops_the_key)
{
	enum stops {
		NEVER,
		ALWAYS,
		IF_SALTED, /* The SCI is then no part of the nonce. */
	};
	static const struct {
		const char *name;
		uint64_t pn;
		uint64_t sci;
		bool send_sci;
		bool forged;
		enum stops stops;
	} cases[] = {
		{"our first, reflected", 100, SCI_A, true, false, NEVER},
		{"our last, reflected", 101, SCI_A, true, false, NEVER},
		{"reflected without an SCI", 101, SCI_A, false, false, NEVER},
		{"the next", 102, SCI_A, true, false, ALWAYS},
		{"far ahead", UINT32_MAX, SCI_A, true, false, ALWAYS},
		{"below our first", 99, SCI_A, true, false, ALWAYS},
		{"without an SCI", 102, SCI_A, false, false, ALWAYS},
		{"forged", 102, SCI_A, true, true, NEVER},
		{"under the peer's SCI", 102, SCI_B, true, false, IF_SALTED},
		{"under an unknown SCI", 102, SCI_B + 1, true, false, IF_SALTED},
	};
	const struct macsec_suite *suite;

	for (size_t s = 0; (suite = macsec_suite_at(s)); s++) {
		for (size_t i = 0; macsec_kernel_at(suite, 0) && i < ARRAY_SIZE(cases); i++) {
			struct macsec_settings theirs = settings_for(suite->name, cases[i].sci);
			bool salted = suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN;

			theirs.send_sci = cases[i].send_sci;
			packet_protected(&before, theirs, cases[i].pn, 60);
			before.frame.data[40] ^= cases[i].forged;
			if (stops_key(settings_for(suite->name, SCI_A)) !=
			    (cases[i].stops == ALWAYS || (cases[i].stops == IF_SALTED && salted)))
				fail_msg("%s: %s", suite->name, cases[i].name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			only_an_authentic_frame_with_our_nonce_and_a_pn_that_we_never_sent_stops_the_key),
	};

	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
