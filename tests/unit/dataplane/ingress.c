/*
 * Three links share a clear port, as VLANs 1 to 3, and each has a secure port of its own. Whatever
 * happens to the first must cost the others nothing. No test waits: each says when time has passed.
 */
#include <rte_cryptodev.h>

#include "src/dataplane/eal/eal.h"
#include "src/dataplane/harness/harness.h"
#include "src/dataplane/offload.h"
#include "src/secy/external.h"
#include "src/secy/inspect.h"
#include "tests/unit/dataplane/queue.h"
#include "tests/unit/unit.h"

enum {
	LINKS = 3,
	LAN = LINKS, /* Among the ports, after each link's secure port. */
	CROWD = 40,  /* More links, which some tests add on the first link's secure port. */
	FEW = 40,
	MANY = 2500, /* More than an ingress can hold. */
};

static struct {
	struct dataplane *dataplane;
	struct port_handle *ports[LINKS + 1];
	struct queue *queues[LINKS + 1];
	struct link_ports links[LINKS + CROWD];
	struct tx_state *states[LINKS + CROWD];
	uint32_t offered[LINKS + CROWD];
	bool patience_ended;
} gateway;

/* The linker puts this in the place of DPDK's. A wait is then either just begun, or long over. */
uint64_t __wrap_rte_get_tsc_hz(void); // NOLINT(bugprone-reserved-identifier,cert-dcl*)
uint64_t __wrap_rte_get_tsc_hz(void)  // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
	return gateway.patience_ended ? 0 : INT64_MAX;
}

static void poll_after_patience(void)
{
	gateway.patience_ended = true;
	/* One wait may begin only when another has ended. */
	for (int i = 0; i < MANY; i++)
		poll_until_still(gateway.dataplane);
	gateway.patience_ended = false;
}

static void publish(unsigned int link, struct offload_device *device)
{
	struct macsec_settings settings = macsec_settings_default(macsec_suite_find("gcm-aes-128"),
								  0x0200000000010001 + link);
	const struct macsec_sa_params params = {.key = "a test key", .pn = 1};
	struct link_policy *policy = calloc(1, sizeof(*policy));

	settings.encrypt = false;
	*policy = (struct link_policy){.secy = macsec_secy_create(&settings), .mtu = 1500};
	if (device)
		secy_keep_copies(policy->secy);
	assert_int_equal(secy_attach_tx_sa(policy->secy, &params, gateway.states[link]), 0);
	assert_true(!device || offload_load(device, 0, policy));
	dataplane_publish(gateway.links[link].link, policy);
}

static int set_up(void **unused)
{
	struct fault fault;

	(void)unused;
	memset(&gateway, 0, sizeof(gateway));
	gateway.dataplane = dataplane_create(&(struct config){0}, &fault);
	for (unsigned int i = 0; i <= LINKS; i++) {
		const struct port_config config = {PORT_MEMORY, .name = "memory",
						   .secure = i != LAN, .clear_mtu = 1500};
		struct port *port = port_open(&config, &fault);

		assert_non_null(port);
		gateway.ports[i] = dataplane_port_create(gateway.dataplane, port, config.secure);
		gateway.queues[i] = queue_connect(port);
	}
	for (unsigned int i = 0; i < LINKS + CROWD; i++) {
		gateway.links[i] =
			(struct link_ports){dataplane_link_create(gateway.dataplane, NULL),
					    gateway.ports[LAN], gateway.ports[i < LINKS ? i : 0],
					    .clear = {.vlan_count = 1, .vlans = {i + 1}}};
		gateway.states[i] = tx_state_create(0);
		if (i > 0)
			tx_state_lease(gateway.states[i], UINT64_MAX);
		dataplane_connect(&gateway.links[i]);
		publish(i, NULL);
	}
	dataplane_rewire(gateway.dataplane, wiring_create(gateway.links, LINKS));
	return 0;
}

static int tear_down(void **unused)
{
	const struct rte_mempool *pool = gateway.queues[LAN]->port->pool;

	(void)unused;
	assert_int_equal(rte_mempool_in_use_count(pool), 0);
	for (unsigned int i = 0; i < LINKS + CROWD; i++) {
		dataplane_link_retire(gateway.links[i].link);
		tx_state_release(gateway.states[i]);
	}
	for (unsigned int i = 0; i <= LINKS; i++) {
		dataplane_port_destroy(gateway.ports[i]);
		port_close(gateway.queues[i]->port);
		free(gateway.queues[i]);
	}
	dataplane_destroy(gateway.dataplane);
	return 0;
}

static void lease_first_link(void)
{
	tx_state_lease(gateway.states[0], UINT64_MAX);
}

static void offer(unsigned int link)
{
	queue_offer(gateway.queues[LAN], link + 1, gateway.offered[link]++);
}

static void carry_interleaved(unsigned int count)
{
	for (unsigned int i = 0; i < count * LINKS; i++)
		offer(i % LINKS);
	poll_until_still(gateway.dataplane);
}

static uint64_t counted(unsigned int link, unsigned int verdict)
{
	struct macsec_counters outbound, inbound;

	dataplane_counters(gateway.links[link].link, &outbound, &inbound);
	return outbound.frames[verdict];
}

/* What left is in order, and each of the others was dropped with @p verdict. @return How many. */
static uint64_t expect_accounted(unsigned int link, unsigned int verdict)
{
	const struct queue *exit = gateway.queues[link];

	for (size_t i = 1; i < exit->left; i++)
		assert_true(frame_number(&exit->leaving[i - 1]) < frame_number(&exit->leaving[i]));
	assert_int_equal(counted(link, MACSEC_OUT_PROTECTED), exit->left);
	assert_int_equal(counted(link, verdict), gateway.offered[link] - exit->left);
	return counted(link, verdict);
}

static void expect_whole(unsigned int link)
{
	assert_int_equal(expect_accounted(link, LINK_QUEUE_FULL), 0);
}

static void expect_others_whole(void)
{
	expect_whole(1);
	expect_whole(2);
}

TEST(interleaved_links_each_keep_their_order)
{
	uint32_t seed = 1;

	lease_first_link();
	for (unsigned int i = 0; i < MANY; i++) {
		seed = seed * 1103515245 + 12345;
		offer((seed >> 16) % LINKS);
		if (i % 100 == 0)
			queue_offer(gateway.queues[LAN], 99, 0);
	}
	poll_until_still(gateway.dataplane);
	expect_whole(0);
	expect_others_whole();
	assert_int_equal(dataplane_port_status(gateway.ports[LAN]).rx_no_link, MANY / 100);
}

TEST(mixed_links_are_gathered_but_a_lone_frame_goes_at_once)
{
	struct ingress *ingress = &gateway.ports[LAN]->ingress;
	struct macsec_scratch *scratch = macsec_scratch_create();
	const unsigned int links = PORT_LEAST_BACKLOG / (MACSEC_BURST_MAX / 2), each = 32;

	lease_first_link();
	dataplane_rewire(gateway.dataplane, wiring_create(gateway.links, links));
	offer(1);
	ingress_poll(ingress, 0, scratch);
	assert_int_equal(gateway.queues[1]->left, 1);

	for (unsigned int i = 0; i < links * each; i++)
		offer(i % links);
	poll_until_still(gateway.dataplane);
	for (unsigned int link = 0; link < links; link++)
		assert_int_equal(counted(link, MACSEC_OUT_PROTECTED), gateway.offered[link]);
	expect_others_whole();
	assert_int_equal(ingress->pulled, 1 + 2 * links);
	macsec_scratch_destroy(scratch);
}

TEST(a_file_has_not_ended_while_its_frames_are_being_sorted)
{
	struct ingress *ingress = &gateway.ports[LAN]->ingress;
	struct macsec_scratch *scratch = macsec_scratch_create();

	lease_first_link();
	for (unsigned int i = 0; i < MACSEC_BURST_MAX; i++)
		offer(i % LINKS);
	ingress->port->is_file = true;
	ingress->port->ended = true;
	ingress_poll(ingress, 0, scratch);
	assert_false(ingress->drained);
	poll_until_still(gateway.dataplane);
	assert_true(ingress->drained);
	expect_others_whole();
	macsec_scratch_destroy(scratch);
}

TEST(an_exit_that_is_full_for_a_moment_loses_nothing)
{
	lease_first_link();
	gateway.queues[0]->full = true;
	carry_interleaved(FEW);
	expect_others_whole();
	assert_int_equal(gateway.queues[0]->left, 0);

	gateway.queues[0]->full = false;
	carry_interleaved(FEW);
	expect_whole(0);
}

TEST(an_exit_that_stays_full_costs_only_its_own_link)
{
	lease_first_link();
	gateway.queues[0]->full = true;
	carry_interleaved(MANY);
	expect_others_whole();

	poll_after_patience();
	assert_int_equal(expect_accounted(0, LINK_QUEUE_FULL), MANY);

	gateway.queues[0]->full = false;
	carry_interleaved(FEW);
	assert_int_equal(expect_accounted(0, LINK_QUEUE_FULL), MANY);
}

TEST(two_full_exits_leave_the_third_room_to_wait)
{
	lease_first_link();
	gateway.queues[0]->full = gateway.queues[1]->full = true;
	for (unsigned int i = 0; i < MANY; i++)
		offer(i % 2);
	poll_until_still(gateway.dataplane);

	gateway.queues[2]->full = true;
	for (unsigned int i = 0; i < FEW; i++)
		offer(2);
	poll_until_still(gateway.dataplane);
	gateway.queues[2]->full = false;
	poll_after_patience();
	expect_whole(2);
}

static void offer_crowd(void)
{
	for (unsigned int i = 0; i < MANY; i++)
		offer(LINKS + i % CROWD);
	poll_until_still(gateway.dataplane);
}

TEST(a_crowd_at_one_full_exit_leaves_another_room_to_wait)
{
	dataplane_rewire(gateway.dataplane, wiring_create(gateway.links, LINKS + CROWD));
	gateway.queues[0]->full = true;
	offer_crowd();
	gateway.queues[0]->offers_refused = 0;
	ingress_release(&gateway.ports[LAN]->ingress);
	assert_int_equal(gateway.queues[0]->offers_refused, 1);

	gateway.queues[2]->full = true;
	for (unsigned int i = 0; i < FEW; i++)
		offer(2);
	poll_until_still(gateway.dataplane);
	gateway.queues[2]->full = false;
	poll_after_patience();
	expect_whole(2);
}

/* Or the MKPDUs in its queue would wait for every link's patience in turn. */
TEST(a_port_stops_for_its_only_exit_once_and_not_for_each_link)
{
	const struct queue *lan = gateway.queues[LAN];

	dataplane_rewire(gateway.dataplane, wiring_create(&gateway.links[LINKS], CROWD));
	gateway.queues[0]->full = true;
	offer_crowd();
	assert_true(lan->entered < lan->offered);

	gateway.ports[LAN]->ingress.crowded_since -= INT64_MAX / 2;
	poll_until_still(gateway.dataplane);
	assert_int_equal(lan->entered, lan->offered);
	poll_after_patience();
}

TEST(frames_wait_for_a_lease_while_other_links_go_on)
{
	carry_interleaved(FEW);
	expect_others_whole();
	assert_int_equal(gateway.queues[0]->left, 0);

	lease_first_link();
	carry_interleaved(FEW);
	expect_whole(0);
}

TEST(a_lease_that_never_comes_costs_only_its_own_link)
{
	carry_interleaved(MANY);
	expect_others_whole();

	poll_after_patience();
	assert_int_equal(expect_accounted(0, MACSEC_OUT_NO_LEASE), MANY);
	assert_int_equal(tx_state_last_pn(gateway.states[0]), 0);
}

TEST(a_file_waits_for_as_long_as_it_takes)
{
	gateway.queues[LAN]->port->is_file = true;
	gateway.queues[1]->full = true;
	carry_interleaved(MANY);
	poll_after_patience();
	lease_first_link();
	poll_after_patience();
	gateway.queues[1]->full = false;
	poll_until_still(gateway.dataplane);
	expect_whole(0);
	expect_others_whole();
}

TEST(a_paused_link_lets_go_of_its_frames)
{
	struct link_handle *link = gateway.links[0].link;

	lease_first_link();
	gateway.queues[0]->full = true;
	carry_interleaved(FEW);
	assert_false(dataplane_link_is_idle(link));

	dataplane_pause(link, true);
	carry_interleaved(FEW);
	assert_true(dataplane_link_is_idle(link));
	assert_int_equal(counted(0, LINK_QUEUE_FULL), FEW);
	assert_int_equal(counted(0, LINK_PAUSED), FEW);
	expect_others_whole();
}

TEST(frames_that_wait_follow_a_new_wiring)
{
	carry_interleaved(FEW);
	dataplane_pause(gateway.links[0].link, true);
	dataplane_rewire(gateway.dataplane, wiring_create(&gateway.links[1], LINKS - 1));
	poll_until_still(gateway.dataplane);
	assert_int_equal(dataplane_port_status(gateway.ports[LAN]).rx_no_link, FEW);
	expect_others_whole();
}

static bool grace_ends(void)
{
	const uint64_t grace = dataplane_grace_begin(gateway.dataplane);

	dataplane_reclaim(gateway.dataplane);
	dataplane_reclaim(gateway.dataplane);
	return dataplane_grace_is_over(gateway.dataplane, grace);
}

TEST(a_waiting_burst_keeps_its_policy_and_delays_no_grace_period)
{
	lease_first_link();
	gateway.queues[0]->full = true;
	carry_interleaved(FEW);
	publish(0, NULL);
	assert_true(grace_ends());
	assert_false(dataplane_reclaim(gateway.dataplane));

	gateway.queues[0]->full = false;
	poll_until_still(gateway.dataplane);
	assert_true(dataplane_reclaim(gateway.dataplane));
	expect_whole(0);
}

TEST(a_port_whose_frames_do_not_move_is_stalled)
{
	/* The worker that never started is the greater fault, and would hide this one. */
	gateway.dataplane->worker_count = 0;
	lease_first_link();
	gateway.queues[0]->full = true;
	carry_interleaved(FEW);
	assert_int_equal(dataplane_check_progress(gateway.dataplane), DATAPLANE_MOVING);
	assert_int_equal(dataplane_check_progress(gateway.dataplane), DATAPLANE_PORT_STALLED);

	/* Dropping frames for a full exit is progress: a restart would not help. */
	poll_after_patience();
	assert_int_equal(dataplane_check_progress(gateway.dataplane), DATAPLANE_MOVING);
	assert_int_equal(dataplane_check_progress(gateway.dataplane), DATAPLANE_MOVING);
	gateway.dataplane->worker_count = 1;
	assert_int_equal(dataplane_check_progress(gateway.dataplane), DATAPLANE_WORKER_STALLED);
}

TEST(a_pci_crypto_device_without_a_driver_names_the_packages)
{
	const struct link_config config = {.name = "first", .offload_device = "3d:01.0"};
	struct fault fault;

	assert_null(offload_open(gateway.dataplane, &config, &fault));
	assert_non_null(strstr(fault.text, "no crypto device at 0000:3d:01.0"));
	assert_non_null(strstr(fault.text, "librte-common-qat"));
}

static uint16_t give_nothing_back(void *queue, struct rte_crypto_op **operations, uint16_t count)
{
	(void)queue, (void)operations, (void)count;
	return 0;
}

static struct rte_crypto_fp_ops *driver;
static dequeue_pkt_burst_t give_back;

/* Gives the first link a crypto device, which keeps its frames until give_back is put back. */
static struct offload_device *use_silent_device(void)
{
	const struct link_config config = {
		.name = "first",
		.offload_device = "crypto_openssl",
		.secy = *secy_settings(gateway.links[0].link->latest->secy),
	};
	struct fault fault;
	struct offload_device *device = offload_open(gateway.dataplane, &config, &fault);

	if (!device)
		fail_msg("%s", fault.text);
	driver = &rte_crypto_fp_ops[rte_cryptodev_get_dev_id(config.offload_device)];
	give_back = driver->dequeue_burst;
	lease_first_link();
	publish(0, device);
	driver->dequeue_burst = give_nothing_back;
	return device;
}

TEST(a_crypto_device_that_takes_a_moment_loses_nothing_on_a_shared_port)
{
	use_silent_device();
	carry_interleaved(MANY);
	driver->dequeue_burst = give_back;
	poll_until_still(gateway.dataplane);
	expect_whole(0);
	expect_others_whole();
}

TEST(a_crypto_device_that_takes_longer_holds_up_no_other_link)
{
	use_silent_device();
	carry_interleaved(MANY);

	struct ingress *ingress = &gateway.ports[LAN]->ingress;

	ingress->parked[0]->parked_at -= INT64_MAX / 2;
	ingress_release(ingress);
	poll_until_still(gateway.dataplane);
	expect_others_whole();

	driver->dequeue_burst = give_back;
	poll_until_still(gateway.dataplane);
	assert_true(expect_accounted(0, LINK_QUEUE_FULL) > 0);
}

TEST(a_stuck_crypto_device_costs_only_the_frames_that_it_has)
{
	struct offload_device *device = use_silent_device();

	carry_interleaved(FEW);
	expect_others_whole();
	assert_false(grace_ends());

	poll_after_patience();
	assert_int_equal(expect_accounted(0, LINK_DEVICE_TIMEOUT), FEW);
	assert_true(grace_ends());

	/* The CPU stands in, and the keys that the device still works with are kept. */
	publish(0, device);
	carry_interleaved(FEW);
	assert_int_equal(expect_accounted(0, LINK_DEVICE_TIMEOUT), FEW);
	assert_int_equal(offload_counts(gateway.links[0].link).device_frames, FEW);
	assert_false(dataplane_reclaim(gateway.dataplane));

	driver->dequeue_burst = give_back;
	poll_until_still(gateway.dataplane);
	assert_true(dataplane_reclaim(gateway.dataplane));
	carry_interleaved(FEW);
	assert_int_equal(expect_accounted(0, LINK_DEVICE_TIMEOUT), FEW);
	assert_int_equal(offload_counts(gateway.links[0].link).device_frames, 2 * FEW);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(interleaved_links_each_keep_their_order),
		CASE(mixed_links_are_gathered_but_a_lone_frame_goes_at_once),
		CASE(a_file_has_not_ended_while_its_frames_are_being_sorted),
		CASE(an_exit_that_is_full_for_a_moment_loses_nothing),
		CASE(an_exit_that_stays_full_costs_only_its_own_link),
		CASE(two_full_exits_leave_the_third_room_to_wait),
		CASE(a_crowd_at_one_full_exit_leaves_another_room_to_wait),
		CASE(a_port_stops_for_its_only_exit_once_and_not_for_each_link),
		CASE(frames_wait_for_a_lease_while_other_links_go_on),
		CASE(a_lease_that_never_comes_costs_only_its_own_link),
		CASE(a_file_waits_for_as_long_as_it_takes),
		CASE(a_paused_link_lets_go_of_its_frames),
		CASE(frames_that_wait_follow_a_new_wiring),
		CASE(a_waiting_burst_keeps_its_policy_and_delays_no_grace_period),
		CASE(a_port_whose_frames_do_not_move_is_stalled),
		CASE(a_pci_crypto_device_without_a_driver_names_the_packages),
		CASE(a_crypto_device_that_takes_a_moment_loses_nothing_on_a_shared_port),
		CASE(a_crypto_device_that_takes_longer_holds_up_no_other_link),
		CASE(a_stuck_crypto_device_costs_only_the_frames_that_it_has),
	};
	struct fault fault;

	if (!harness_start_eal(1, NULL, false, &fault)) {
		print_error("%s\n", fault.text);
		return 1;
	}

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	eal_stop();
	return failed;
}
