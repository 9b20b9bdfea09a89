/* Packing and reassembly. The system tests check the format against the model. */
#include <stdlib.h>

#include "src/privacy/pack.h"
#include "src/privacy/unpack.h"
#include "tests/unit/unit.h"

enum {
	MTU = 9000,
	FRAMES = 400,
	MOST_MPPDUS = 20000,
	MOST_ROOM = 1500,
	PEER = 7,
};

static const uint8_t addresses[ADDRESSES_BYTES] = {2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1};
static struct reassembly *reassembly;
static unsigned int seed;

static int set_up(void **unused)
{
	(void)unused;
	reassembly = calloc(1, sizeof(*reassembly));
	return 0;
}

static int tear_down(void **unused)
{
	(void)unused;
	free(reassembly);
	return 0;
}

static uint32_t below(uint32_t limit)
{
	return rand_r(&seed) % limit;
}

/* Frames of both classes, packed as a shaper would, with express ones cutting in. */
static struct stream {
	struct {
		uint32_t length;
		uint32_t first_mppdu;
		uint32_t last_mppdu;
		enum frame_class frame_class;
		uint8_t data[MAX_USER_FRAME_BYTES];
	} frames[FRAMES];
	uint32_t mppdu_count;
	uint32_t lengths[MOST_MPPDUS];
	uint8_t mppdus[MOST_MPPDUS][MOST_ROOM];
} stream;

static void make_frames(void)
{
	for (uint32_t i = 0; i < FRAMES; i++) {
		stream.frames[i].length = 14 + below(below(2) ? 300 : MAX_USER_FRAME_BYTES - 13);
		stream.frames[i].frame_class = i % CLASS_COUNT;
		stream.frames[i].first_mppdu = UINT32_MAX;
		for (uint32_t j = 0; j < stream.frames[i].length; j++)
			stream.frames[i].data[j] = below(256);
		store_be32(stream.frames[i].data, i);
	}
}

static void make_stream(uint32_t room)
{
	struct packer packer = {.classes = {{SEQUENCE_MASK - 50}, {SEQUENCE_MASK - 50}}};
	uint32_t next[CLASS_COUNT] = {CLASS_EXPRESS, CLASS_BULK};

	make_frames();
	for (stream.mppdu_count = 0; next[0] < FRAMES || next[1] < FRAMES; stream.mppdu_count++) {
		const uint32_t number = stream.mppdu_count;
		struct mppdu mppdu = mppdu_begin(stream.mppdus[number], room, addresses);

		for (bool whole = true; whole && (next[0] < FRAMES || next[1] < FRAMES);) {
			const uint32_t lane =
				next[0] < FRAMES && next[1] < FRAMES ? below(2) : next[0] >= FRAMES;
			const uint32_t before = mppdu.length;
			__auto_type frame = &stream.frames[next[lane]];

			whole = mppdu_add(&mppdu, &packer, lane, frame->data, frame->length,
					  below(2));
			if (mppdu.length > before && frame->first_mppdu == UINT32_MAX)
				frame->first_mppdu = number;
			frame->last_mppdu = number;
			next[lane] += whole ? CLASS_COUNT : 0;
		}
		assert_in_range(mppdu.length, ETHERNET_HEADER_BYTES + 1, room);
		assert_true(number + 1 < MOST_MPPDUS);
		stream.lengths[number] = mppdu_end(&mppdu, &packer, below(room));
	}
	assert_int_equal(packer.counters[OUT_USER_FRAMES], FRAMES);
}

/* Fails the test for a frame that was not sent. Counts the others in @p delivered. */
static void receive(uint32_t number, unsigned int delivered[FRAMES])
{
	const struct mppdu_origin origin = {PEER, .pn = number + 1};
	struct mppdu_reader reader =
		mppdu_open(stream.mppdus[number], stream.lengths[number], origin, MTU);

	for (struct user_frame frame; (frame = mppdu_next_frame(&reader, reassembly)).data;) {
		const uint32_t i = load_be32(frame.data);

		assert_in_range(i, 0, FRAMES - 1);
		assert_int_equal(frame.length, stream.frames[i].length);
		assert_memory_equal(frame.data, stream.frames[i].data, frame.length);
		delivered[i]++;
	}
}

TEST(every_frame_crosses_whatever_the_room)
{
	for (uint32_t room = MIN_MPPDU_ROOM; room <= MOST_ROOM; room += room < 220 ? 1 : 183) {
		unsigned int delivered[FRAMES] = {0};

		seed = room;
		make_stream(room);
		for (uint32_t i = 0; i < stream.mppdu_count; i++)
			receive(i, delivered);
		for (uint32_t i = 0; i < FRAMES; i++)
			assert_int_equal(delivered[i], 1);
	}
	assert_int_equal(reassembly->slots_used, 0);
}

TEST(a_lost_mppdu_costs_only_the_frames_that_it_touched)
{
	static bool lost[MOST_MPPDUS];
	unsigned int delivered[FRAMES] = {0}, spared = 0;

	seed = 1;
	make_stream(MOST_ROOM);
	for (uint32_t i = 0; i < stream.mppdu_count; i++)
		if (!(lost[i] = below(20) == 0))
			receive(i, delivered);
	for (uint32_t i = 0; i < FRAMES; i++) {
		bool touched = false;

		for (uint32_t j = stream.frames[i].first_mppdu; j <= stream.frames[i].last_mppdu;
		     j++)
			touched |= lost[j];
		assert_true(touched || delivered[i] == 1);
		spared += !touched;
	}
	assert_in_range(spared, FRAMES / 2, FRAMES - 1);
}

TEST(loss_copies_and_reordering_never_make_a_frame_that_was_not_sent)
{
	unsigned int total = 0;

	for (unsigned int round = 1; round <= 30; round++) {
		unsigned int delivered[FRAMES] = {0};

		seed = round;
		make_stream(round % 2 ? 558 : MOST_ROOM);
		for (uint32_t i = 0; i < stream.mppdu_count; i++) {
			if (below(round + 1) > 0)
				receive(i, delivered);
			while (below(round + 1) == 0)
				receive((i + stream.mppdu_count - 4 + below(9)) %
						stream.mppdu_count,
					delivered);
		}
		reassembly_expire(reassembly, UINT64_MAX);
		for (uint32_t i = 0; i < FRAMES; i++)
			total += delivered[i];
	}
	assert_true(total > 15 * FRAMES);
}

/* An MPPDU of one fragment of 64 bytes. @return The length of the frame that it completes, or 0. */
static uint32_t offer(struct mppdu_origin origin, uint32_t flags, uint32_t sequence)
{
	uint8_t mppdu[ETHERNET_HEADER_BYTES + 6 + 64] = {[14] = 0x80, [15] = 4 + 64};

	store_be32(mppdu + 16, flags << 24 | sequence);

	struct mppdu_reader reader = mppdu_open(mppdu, sizeof(mppdu), origin, MTU);

	reassembly_expire(reassembly, origin.at_ms);
	return mppdu_next_frame(&reader, reassembly).length;
}

TEST(only_the_next_fragment_continues_a_frame)
{
	static const struct {
		const char *name;
		struct mppdu_origin origin;
		uint32_t flags, sequence, want;
	} cases[] = {
		{"the next, past the wrap", {PEER, 11, 1000, 0}, 0, 0, 128},
		{"at the time limit", {PEER, 11, 1000 + REASSEMBLY_PATIENCE_MS, 0}, 0, 0, 128},
		{"past it", {PEER, 11, 1001 + REASSEMBLY_PATIENCE_MS, 0}, 0, 0, 0},
		{"under the next key", {PEER, 1, 1000, 1}, 0, 0, 128},
		{"a gap", {PEER, 11, 1000, 0}, 0, 1, 0},
		{"a copy", {PEER, 11, 1000, 0}, 0, SEQUENCE_MASK, 0},
		{"from another peer", {PEER + 1, 11, 1000, 0}, 0, 0, 0},
		{"of the other class", {PEER, 11, 1000, 0}, FRAGMENT_EXPRESS, 0, 0},
		{"a whole turn of numbers later", {PEER, 10 + (1 << 23), 1000, 0}, 0, 0, 0},
		{"from before", {PEER, 9, 1000, 0}, 0, 0, 0},
		{"an initial one begins afresh", {PEER, 11, 1000, 0}, FRAGMENT_INITIAL, 5, 64},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		offer((struct mppdu_origin){PEER, 10, 1000, 0}, FRAGMENT_INITIAL, SEQUENCE_MASK);
		if (offer(cases[i].origin, FRAGMENT_FINAL | cases[i].flags, cases[i].sequence) !=
		    cases[i].want)
			fail_msg("%s", cases[i].name);
	}
}

TEST(memory_is_bounded_and_comes_back_with_time)
{
	for (uint64_t sci = 0; sci <= REASSEMBLY_SLOTS; sci++)
		offer((struct mppdu_origin){.sci = sci}, FRAGMENT_INITIAL, 0);
	assert_int_equal(reassembly->counters[IN_BULK_DISCARDS], 1);
	assert_int_equal(offer((struct mppdu_origin){0}, FRAGMENT_FINAL, 1), 128);
	reassembly_expire(reassembly, REASSEMBLY_PATIENCE_MS + 1);
	assert_int_equal(reassembly->counters[IN_BULK_DISCARDS], REASSEMBLY_SLOTS);
	assert_int_equal(reassembly->slots_used, 0);

	for (uint32_t sequence = 0; sequence <= MAX_USER_FRAME_BYTES / 64; sequence++)
		offer((struct mppdu_origin){.sci = PEER}, sequence ? 0 : FRAGMENT_INITIAL,
		      sequence);
	assert_int_equal(reassembly->counters[IN_OVERSIZED], 1);
	assert_int_equal(reassembly->slots_used, 0);
}

TEST(how_an_mppdu_may_end)
{
	static const struct {
		const char *name;
		uint8_t bytes[6];
		uint32_t length, errored, unknown;
	} cases[] = {
		{"at once", {0}, 0, 0, 0},
		{"in a single zero", {0}, 1, 0, 0},
		{"in another single byte", {1}, 1, 1, 0},
		{"in a pad that claims too much", {0x7f, 0xff, 0}, 3, 0, 0},
		{"in a pad that is not zeros", {0, 0, 0xff, 0xff}, 4, 0, 0},
		{"in an unknown component", {0xc0, 1, 9}, 3, 0, 1},
		{"in a frame that is cut short", {0, 14, 9}, 3, 1, 0},
		{"in a fragment without its fields", {0x80, 3}, 5, 1, 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint8_t mppdu[ETHERNET_HEADER_BYTES + sizeof(cases[i].bytes)] = {0};
		struct mppdu_reader reader =
			mppdu_open(mppdu, ETHERNET_HEADER_BYTES + cases[i].length,
				   (struct mppdu_origin){0}, MTU);

		memcpy(mppdu + ETHERNET_HEADER_BYTES, cases[i].bytes, sizeof(cases[i].bytes));
		memset(reassembly->counters, 0, sizeof(reassembly->counters));
		if (mppdu_next_frame(&reader, reassembly).data ||
		    reassembly->counters[IN_MPPDUS] != 1 ||
		    reassembly->counters[IN_ERRORED_MPPDUS] != cases[i].errored ||
		    reassembly->counters[IN_UNKNOWN_COMPONENTS] != cases[i].unknown)
			fail_msg("%s", cases[i].name);
	}
}

int main(void)
{
#define WITH_RECEIVER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	static const struct CMUnitTest tests[] = {
		WITH_RECEIVER(every_frame_crosses_whatever_the_room),
		WITH_RECEIVER(a_lost_mppdu_costs_only_the_frames_that_it_touched),
		WITH_RECEIVER(loss_copies_and_reordering_never_make_a_frame_that_was_not_sent),
		WITH_RECEIVER(only_the_next_fragment_continues_a_frame),
		WITH_RECEIVER(memory_is_bounded_and_comes_back_with_time),
		WITH_RECEIVER(how_an_mppdu_may_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
