/* The shortcuts for runs of like frames must decide exactly as the full checks do. */
#include "src/secy/batch.h"
#include "tests/unit/secy/fixture.h"

enum {
	BURSTS = 60,
	MOST_PEERS = 2 * CACHED_PEERS,
};

static struct packet together[MACSEC_BURST_MAX], alone[MACSEC_BURST_MAX];

/* Mostly the sender's next frame. Now and then it is short, skipped, repeated, cut or changed. */
static void make_frame(struct macsec_secy *from, size_t i)
{
	struct macsec_frame *frame = &together[i].frame;

	do {
		packet_clear(&together[i], random_below(20) ? 60 + random_below(3) : 58);
		protect(from, &together[i]);
	} while (random_below(30) == 0);
	switch (random_below(40)) {
	case 0:
		if (i > 0)
			packet_copy(&together[i], &together[random_below(i)]);
		break;
	case 1:
		frame->length -= 1 + random_below(3);
		break;
	case 2:
		frame->length = MACSEC_MAX_FRAME_BYTES + 1;
		break;
	case 3:
	case 4:
	case 5:
		frame->data[random_below(SCI_AT + SCI_BYTES)] ^= 1 << random_below(8);
		break;
	default:
		break;
	}
	frame->verdict = MACSEC_PENDING;
	packet_copy(&alone[i], &together[i]);
}

/* A forgery that the frames before it make late is either, depending on where its burst began. */
static unsigned int outcome(const struct macsec_frame *frame)
{
	return frame->verdict == MACSEC_IN_LATE ? MACSEC_IN_NOT_VALID : frame->verdict;
}

/* @return How many passed. */
static unsigned int compare_with_each_alone(const struct macsec_frame *frames,
					    struct macsec_secy *slow)
{
	unsigned int passed = 0;

	for (size_t i = 0; i < MACSEC_BURST_MAX; i++) {
		verify(slow, &alone[i]);
		assert_int_equal(outcome(&frames[i]), outcome(&alone[i].frame));
		assert_int_equal(frames[i].length, alone[i].frame.length);
		if (!macsec_verdict_passes(frames[i].verdict))
			continue;
		assert_memory_equal(frames[i].data, alone[i].frame.data, frames[i].length);
		passed++;
	}
	return passed;
}

static void compare(struct macsec_settings settings, uint64_t pn)
{
	struct macsec_secy *from = sender(settings, pn);
	struct macsec_secy *quick = receiver(settings, pn), *slow = receiver(settings, pn);
	struct macsec_frame frames[MACSEC_BURST_MAX];

	/* A bitmap rules out one shortcut, and a burst of one the other. */
	assert_true(replay_reserve(secy_find_rx_sa(slow, SCI_A, 0)->rx, 1));
	for (size_t burst = 0; burst < BURSTS; burst++) {
		for (size_t i = 0; i < MACSEC_BURST_MAX; i++) {
			make_frame(from, i);
			frames[i] = together[i].frame;
		}
		macsec_verify(quick, frames, MACSEC_BURST_MAX, scratch, &counters);
		compare_with_each_alone(frames, slow);
	}
	macsec_secy_destroy(from);
	macsec_secy_destroy(quick);
	macsec_secy_destroy(slow);
}

TEST(a_burst_fares_as_its_frames_would_alone)
{
	for (unsigned int choices = 0; choices < 1 << 5; choices++) {
		bool extended = choices & 1;
		struct macsec_settings settings =
			settings_for(extended ? "gcm-aes-xpn-128" : "gcm-aes-128", SCI_A);

		settings.encrypt = choices & 2;
		settings.send_sci = choices & 4;
		settings.end_station = !settings.send_sci && choices & 8;
		settings.offset = !extended && choices & 8 ? 30 : 0;
		settings.replay = choices & 16;
		compare(settings, extended ? UINT32_MAX - 500 : 1);
	}
}

static struct macsec_secy *add_peer(struct macsec_settings settings, unsigned int peer,
				    struct macsec_secy *receivers[2])
{
	struct macsec_sa_params params = sa_params(peer % MACSEC_AN_COUNT, 1);

	settings.sci = SCI_A + ((uint64_t)peer << 16);
	params.key[1] ^= peer;
	params.ssci += peer;

	struct macsec_secy *secy = macsec_secy_create(&settings);

	assert_int_equal(macsec_secy_add_tx_sa(secy, &params), 0);
	for (size_t i = 0; i < 2; i++)
		assert_int_equal(macsec_secy_add_rx_sa(receivers[i], settings.sci, &params), 0);
	return secy;
}

static void expect_same_counts(const struct macsec_secy *quick, const struct macsec_secy *slow)
{
	const struct channel *channel;

	for (size_t cursor = 0; (channel = secy_next_channel(quick, &cursor));) {
		const struct tally *got = &channel->counts->tally;
		const struct tally *wanted = &secy_find_channel(slow, channel->sci)->counts->tally;

		assert_int_equal(got->frames[MACSEC_IN_OK], wanted->frames[MACSEC_IN_OK]);
		assert_int_equal(got->octets_decrypted, wanted->octets_decrypted);
		assert_int_equal(got->octets_validated, wanted->octets_validated);
	}
}

static void compare_among(struct macsec_settings settings, unsigned int peers)
{
	struct macsec_secy *ends[] = {macsec_secy_create(&settings), macsec_secy_create(&settings)};
	struct macsec_secy *senders[MOST_PEERS];
	struct macsec_frame frames[MACSEC_BURST_MAX];
	unsigned int passed = 0;

	for (unsigned int i = 0; i < peers; i++)
		senders[i] = add_peer(settings, i, ends);
	for (size_t burst = 0; burst < BURSTS; burst++) {
		for (size_t i = 0; i < MACSEC_BURST_MAX; i++) {
			make_frame(senders[random_below(peers)], i);
			frames[i] = together[i].frame;
		}
		macsec_verify(ends[0], frames, MACSEC_BURST_MAX, scratch, &counters);
		passed += compare_with_each_alone(frames, ends[1]);
	}
	assert_in_range(passed, BURSTS * MACSEC_BURST_MAX * 3 / 4, BURSTS * MACSEC_BURST_MAX - 1);
	expect_same_counts(ends[0], ends[1]);
	for (unsigned int i = 0; i < peers; i++)
		macsec_secy_destroy(senders[i]);
	macsec_secy_destroy(ends[0]);
	macsec_secy_destroy(ends[1]);
}

/* AES-GCM's kernels take several keys at once, and ChaCha20's take one. */
TEST(so_does_a_burst_from_many_peers)
{
	static const char *const suites[] = {"gcm-aes-128", "gcm-aes-xpn-256", "chacha20-poly1305"};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(suites); i++) {
		struct macsec_settings settings = settings_for(suites[i / 2], SCI_B);

		settings.encrypt = i % 2;
		compare_among(settings, 2);
		compare_among(settings, 16);
		compare_among(settings, MOST_PEERS);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_burst_fares_as_its_frames_would_alone),
		cmocka_unit_test(so_does_a_burst_from_many_peers),
	};

	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
