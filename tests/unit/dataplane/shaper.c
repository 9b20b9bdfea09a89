/* A shaper and its parts, on a clock of the test's own: a tick is a nanosecond. */
#include "src/dataplane/shaper.h"

#include "src/dataplane/burst.h"
#include "src/dataplane/eal/eal.h"
#include "src/dataplane/harness/harness.h"
#include "src/dataplane/internal.h"
#include "src/dataplane/timing.h"
#include "tests/unit/unit.h"

#define MS UINT64_C(1000000)

enum {
	PROTECTED_WIRE_BYTES = 32 + 24, /* SecTAG and ICV; preamble, gap and FCS. */
	ETHERTYPE_BULK = 0x88b5,
	ETHERTYPE_PTP = 0x88f7,
};

static struct {
	struct dataplane *dataplane;
	struct port *port; /* For its pool. */
	struct link_handle *link;
	struct link_policy *policy;
	uint64_t now;
	uint64_t wire_bytes;
	uint64_t dropped[CLASS_COUNT];
	uint64_t longest_wait[CLASS_COUNT]; /* Without encapsulation. */
} rig;

uint64_t __wrap_rte_get_tsc_hz(void); // NOLINT(bugprone-reserved-identifier,cert-dcl*)
uint64_t __wrap_rte_get_tsc_hz(void)  // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
	return 1000 * MS;
}

static void begin(struct carrier_config carrier)
{
	struct macsec_settings settings =
		macsec_settings_default(macsec_suite_find("gcm-aes-128"), 1);
	struct fault fault;

	memset(&rig, 0, sizeof(rig));
	settings.max_frame_bytes = carrier.encapsulate ? 1514 : 1546;
	rig.now = 1000 * MS;
	rig.dataplane = dataplane_create(&(struct config){0}, &fault);
	rig.port = port_open(
		&(struct port_config){PORT_MEMORY, .name = "memory", .clear_mtu = 1500}, &fault);
	rig.link = dataplane_link_create(rig.dataplane, NULL);
	rig.policy = calloc(1, sizeof(*rig.policy));
	*rig.policy = (struct link_policy){
		.secy = macsec_secy_create(&settings), .mtu = 1500, .carrier = carrier};
	assert_int_equal(
		macsec_secy_add_tx_sa(rig.policy->secy, &(struct macsec_sa_params){.pn = 1}), 0);
	assert_true(dataplane_equip(rig.link, rig.policy, &(struct attachment_config){0}));
	shaper_wake(rig.link->outbound.shaper, rig.now);
}

static void end(void)
{
	assert_int_equal(rte_mempool_in_use_count(rig.port->pool), 0);
	link_policy_free(rig.policy);
	dataplane_link_retire(rig.link);
	port_close(rig.port);
	dataplane_destroy(rig.dataplane);
}

static void offer(uint32_t length, unsigned int ethertype)
{
	struct burst burst = {.path = &rig.link->outbound, .policy = rig.policy};
	struct macsec_frame *frame = burst_extend(&burst, rte_pktmbuf_alloc(rig.port->pool));

	memset(frame->data, 2, frame->length = length);
	store_be16(frame->data + ADDRESSES_BYTES, ethertype);
	store_be64(frame->data + ETHERNET_HEADER_BYTES, rig.now);
	burst.count = 1;
	shaper_admit(&burst, false);
	if (burst.count == 1)
		rig.dropped[frame->verdict - LINK_EXPRESS_DROPPED]++;
	rte_pktmbuf_free_bulk(burst.mbufs, burst.count);
}

static void send_what_is_due(void)
{
	struct burst burst = {.path = &rig.link->outbound, .policy = rig.policy};

	do {
		burst.count = 0;
		shaper_expire(&burst);
		shaper_fill(&burst, rig.port->pool, rig.now,
			    rig.policy->carrier.privacy == PRIVACY_CONSTANT);
		for (const struct macsec_frame *frame = burst.frames;
		     frame < burst.frames + burst.count; frame++) {
			uint64_t *longest =
				&rig.longest_wait[load_be16(frame->data + ADDRESSES_BYTES) !=
						  ETHERTYPE_PTP];

			*longest = RTE_MAX(
				*longest, rig.now - load_be64(frame->data + ETHERNET_HEADER_BYTES));
			rig.wire_bytes += frame->length + PROTECTED_WIRE_BYTES;
		}
		rte_pktmbuf_free_bulk(burst.mbufs, burst.count);
	} while (burst.count > 0);
}

/* Offers a frame of each class at these intervals, of which 0 is never, in steps of 10 us. */
static void run(uint64_t ticks, uint32_t length, uint64_t bulk_every, uint64_t express_every)
{
	for (const uint64_t until = rig.now + ticks; rig.now < until; rig.now += MS / 100) {
		if (bulk_every && rig.now % bulk_every == 0)
			offer(length, ETHERTYPE_BULK);
		if (express_every && rig.now % express_every == 0)
			offer(length, ETHERTYPE_PTP);
		send_what_is_due();
	}
}

TEST(an_overloaded_wire_carries_its_rate_and_a_constant_one_always_does)
{
	static const struct {
		struct carrier_config carrier;
		uint32_t length;
		uint64_t bulk_every;
	} cases[] = {
		{{.rate = 64000}, 1514, 10 * MS},
		{{.rate = 33333333}, 60, MS / 100},
		{{.rate = 100000000}, 1514, MS / 20},
		{{.rate = 100000000, .encapsulate = true}, 1514, MS / 20},
		{{.rate = 10000000, .privacy = PRIVACY_PAD, .encapsulate = true}, 100, MS / 50},
		{{.rate = 10000000, .privacy = PRIVACY_CONSTANT, .encapsulate = true},
		 100,
		 MS / 50},
		{{.rate = 10000000, .privacy = PRIVACY_CONSTANT, .encapsulate = true}, 100, 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const uint64_t bytes = cases[i].carrier.rate / 8;

		begin(cases[i].carrier);
		run(1000 * MS, cases[i].length, cases[i].bulk_every, 0);
		assert_in_range(rig.wire_bytes, bytes,
				bytes + bytes * IDLE_CREDIT_US / 1000000 + 1570);
		end();
	}
}

TEST(express_frames_wait_for_no_bulk_frame_and_bulk_for_one_queue)
{
	begin((struct carrier_config){.rate = 100000000});
	run(500 * MS, 1514, MS / 20, 0);
	assert_in_range(rig.longest_wait[CLASS_BULK], (QUEUE_MS - 1) * MS, (QUEUE_MS + 1) * MS);
	run(500 * MS, 1514, MS / 20, MS);
	assert_int_equal(rig.longest_wait[CLASS_EXPRESS], 0);
	assert_in_range(rig.wire_bytes, 12500000, 12500000 + 1250 + 2 * 1570);
	assert_true(rig.dropped[CLASS_EXPRESS] == 0 && rig.dropped[CLASS_BULK] > 0);
	end();
}

TEST(bulk_frames_that_express_ones_starve_are_dropped_and_not_sent_late)
{
	begin((struct carrier_config){.rate = 100000000});
	run(500 * MS, 1514, MS, MS / 20);
	run(500 * MS, 1514, 0, 0);
	assert_in_range(rig.longest_wait[CLASS_BULK], QUEUE_MS * MS, (2 * QUEUE_MS + 1) * MS);
	assert_true(rig.link->outbound.shaper->expired[CLASS_BULK] > 400);
	assert_true(rig.dropped[CLASS_EXPRESS] > 0);
	end();
}

TEST(a_stalled_worker_makes_up_for_little_and_mkpdus_count_toward_the_rate)
{
	const uint64_t bytes_per_ms = 12500;

	begin((struct carrier_config){
		.rate = 100000000, .privacy = PRIVACY_CONSTANT, .encapsulate = true});
	rig.now += 100 * MS;
	send_what_is_due();
	assert_in_range(rig.wire_bytes, CATCH_UP_MS * bytes_per_ms,
			CATCH_UP_MS * bytes_per_ms + 1538);

	rig.wire_bytes = 0;
	rig.link->outbound.shaper->passing_bytes = 4 * bytes_per_ms;
	run(10 * MS, 0, 0, 0);
	assert_in_range(rig.wire_bytes, 6 * bytes_per_ms - 1538, 6 * bytes_per_ms + 1538);
	end();
}

TEST(mkpdus_from_while_it_had_nothing_to_send_are_not_held_against_a_link)
{
	begin((struct carrier_config){
		.rate = 64000, .privacy = PRIVACY_CONSTANT, .encapsulate = true});
	rig.link->outbound.shaper->passing_bytes = 1000000;
	shaper_wake(rig.link->outbound.shaper, rig.now += 1000 * MS);
	send_what_is_due();
	assert_int_equal(rig.wire_bytes, 1538);
	end();
}

TEST(a_peer_is_forgotten_after_a_long_silence)
{
	struct remote remote = {.heard_ms = 1000};

	remote_move(&remote, &(struct udp_route){.peer.port = 4789});
	remote_forget_if_silent(&remote, 999 + REMOTE_MEMORY_MS);
	assert_int_equal(remote_route(&remote).peer.port, 4789);
	remote_forget_if_silent(&remote, 1000 + REMOTE_MEMORY_MS);
	assert_int_equal(remote_route(&remote).peer.port, 0);
}

TEST(a_queue_keeps_its_frames_as_its_span_changes)
{
	struct frame_queue *queue = calloc(1, sizeof(*queue));
	uint64_t pushed = 0, popped = 0;
	unsigned int seed = 1;

	for (int i = 0; i < 200000; i++) {
		const uint32_t length = 14 + rand_r(&seed) % 1500;
		const struct waiting_frame *oldest = frame_queue_oldest(queue);
		struct waiting_frame *frame;

		if (rand_r(&seed) % 100 < 52) {
			if ((frame = frame_queue_push(queue, length, 4000 << i / 1000 % 5)))
				memset(frame->data, (uint8_t)(frame->since = pushed++), length);
			assert_true(frame || oldest);
		} else if (oldest) {
			assert_int_equal(oldest->since, popped);
			assert_int_equal(oldest->data[oldest->length - 1], (uint8_t)popped++);
			frame_queue_pop(queue);
		}
		assert_int_equal(queue->count, pushed - popped);
	}
	assert_true(popped > 50000);
	free(queue);
}

TEST(the_schedule_gives_turns_in_order_and_not_early)
{
	static struct path paths[500];
	static struct turn turns[ARRAY_SIZE(paths)];
	struct schedule schedule = {.turns = turns};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		const size_t at = i * 311 % ARRAY_SIZE(paths);

		schedule_add(&schedule, &paths[at], at % 3 ? at : 1000);
	}
	for (size_t at = 0; at < ARRAY_SIZE(paths); at++)
		schedule_hasten(&schedule, &paths[at], at % 3 ? 2000 : at);
	for (size_t now = 0; now < ARRAY_SIZE(paths); now++) {
		assert_ptr_equal(schedule_take(&schedule, now), &paths[now]);
		assert_null(schedule_take(&schedule, now));
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			an_overloaded_wire_carries_its_rate_and_a_constant_one_always_does),
		cmocka_unit_test(express_frames_wait_for_no_bulk_frame_and_bulk_for_one_queue),
		cmocka_unit_test(
			bulk_frames_that_express_ones_starve_are_dropped_and_not_sent_late),
		cmocka_unit_test(
			a_stalled_worker_makes_up_for_little_and_mkpdus_count_toward_the_rate),
		cmocka_unit_test(
			mkpdus_from_while_it_had_nothing_to_send_are_not_held_against_a_link),
		cmocka_unit_test(a_peer_is_forgotten_after_a_long_silence),
		cmocka_unit_test(a_queue_keeps_its_frames_as_its_span_changes),
		cmocka_unit_test(the_schedule_gives_turns_in_order_and_not_early),
	};
	struct fault fault;

	if (!harness_start_eal(1, NULL, false, &fault))
		return 1;

	const int failed = cmocka_run_group_tests(tests, NULL, NULL);

	eal_stop();
	return failed;
}
