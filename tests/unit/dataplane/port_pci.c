/* A pci port, on a NIC that stands in for the hardware. */
#define ALLOW_EXPERIMENTAL_API /* To raise the event that vfio-pci would. */
#include <net/if.h>

#include <rte_dev.h>

#include "src/dataplane/eal/eal.h"
#include "src/dataplane/port/pool.h"
#include "tests/unit/dataplane/stand_in_nic.h"

#define NIC_TEST(name) cmocka_unit_test_teardown(name, nic_tear_down)

static struct port_config pci(void)
{
	struct port_config config = lab_config(PORT_PCI, NIC_ADDRESS ",some=argument", 9000);

	config.name = "pci " NIC_ADDRESS;
	return config;
}

static struct port_config pci_port(uint32_t number)
{
	struct port_config config = pci();

	config.has_device_port = true;
	config.device_port = number;
	return config;
}

/* The null device always has frames, so none means that the workers are shut out. */
static bool receives(struct port *port)
{
	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	const unsigned int count = port->driver->receive(port, mbufs);

	rte_pktmbuf_free_bulk(mbufs, count);
	return count > 0;
}

static void expect_a_wire(const struct nic *nic)
{
	assert_true(nic->started && nic->promiscuous && nic->all_multicast);
	assert_false(nic->flow_control);
	assert_int_equal(nic->mtu, 9016); /* With four tags. */
}

TEST(a_nic_passes_every_frame_and_heeds_no_pause)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	expect_a_wire(nic);
	assert_true(receives(port) && port_status(port).carrier);
	assert_int_equal(port_status(port).max_frame_bytes, 9030);
	assert_false(nic_logged("pci"));
	assert_true(port_close(port) && nic->closed);
}

TEST(a_virtual_function_gets_the_trust_advice_even_if_it_says_yes)
{
	nic_add()->driver = "net_iavf";
	assert_true(port_close(lab_open(pci())));
	assert_true(nic_logged("is a virtual function") && nic_logged("trust on"));
}

TEST(a_refusal_of_promiscuous_mode_is_logged)
{
	nic_add()->untrusted = true;
	assert_true(port_close(lab_open(pci())));
	assert_true(nic_logged("refuses promiscuous mode") && nic_logged("trust on"));
}

TEST(a_device_that_did_not_probe_has_its_causes_named)
{
	lab_expect_refusal(pci(), "no such Ethernet port", "/lib/firmware/intel/ice/ddp/ice.pkg");
}

TEST(a_device_of_several_ports_is_asked_which)
{
	struct nic *first = nic_add(), *second = nic_add();

	lab_expect_refusal(pci(), "has 2 ports", "device_port, from 0 to 1");
	lab_expect_refusal(pci_port(2), "last port is 1", "lower device_port");

	struct port *port = lab_open(pci_port(1));

	assert_true(second->started && !first->started);
	assert_true(port_close(port));
}

TEST(an_address_alone_means_the_port_of_that_name)
{
	struct nic *first = nic_add(), *second = nic_add();

	second->bears_device_name = true;

	struct port *port = lab_open(pci());

	assert_true(second->started && !first->started);
	assert_true(port_close(port));
}

TEST(rings_and_pools_follow_descriptors)
{
	static const struct {
		uint32_t own, peer; /* What the two ports ask for. */
		unsigned int rx, tx, in_queues;
	} cases[] = {
		{0, 0, 2048, 1024, 2048 + 1024 + 1024},
		{4096, 0, 4096, 4096, 4096 + 4096 + 1024},
		{64, 4096, 64, 64, 64 + 64 + 4096},
		{8192, 64, 4096, 4096, 8192 + 8192 + 64},
	};
	const unsigned int with_threads = port_frames_in_flight(1) + 512;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct port_config ports[] = {pci(), pci()};
		struct link_config link = {.secure.port = 1};
		const struct config site = {
			.port_count = 2, .ports = ports, .link_count = 1, .links = &link};
		const struct nic *nic = nic_add();

		ports[0].clear_mtu = ports[1].clear_mtu = 1500;
		ports[0].descriptors = cases[i].own;
		ports[1].descriptors = cases[i].peer;
		ports[1].secure = true;

		const size_t hugepage_bytes = port_pools_plan(&site, true);

		port_pools_plan(&site, false);

		struct port *port = lab_open(ports[0]);
		const struct rte_mempool *pool = port->pool;

		assert_int_equal(nic->rx_descriptors, cases[i].rx);
		assert_int_equal(nic->tx_descriptors, cases[i].tx);
		assert_int_equal(pool->size, with_threads + cases[i].in_queues);
		assert_true(hugepage_bytes > (size_t)pool->size * 4096);
		assert_int_equal(nic_logged("takes only 4096 descriptors"), cases[i].own > 4096);
		assert_true(port_close(port));
		nic_tear_down(NULL);
	}
	port_pools_plan(&(struct config){0}, false);
}

TEST(a_kernel_interface_is_audited_and_holds_the_link)
{
	lab_need_network();
	lab_ip("link add shared type veth peer name neighbour");
	lab_ip("link set neighbour up");
	lab_ip("address add 192.0.2.1/24 dev shared");
	nic_add()->if_index = if_nametoindex("shared");

	struct port *port = lab_open(pci());
	struct port *neighbour = lab_open(lab_config(PORT_IFACE, "neighbour", 1500));

	AWAIT(nic_logged("ip address flush dev shared"));
	AWAIT(port_status(port).carrier && port_status(neighbour).carrier);
	port_set_link(port, false);
	AWAIT(!port_status(port).carrier && !port_status(neighbour).carrier);
	port_set_link(port, true);
	AWAIT(port_status(port).carrier && port_status(neighbour).carrier);
	assert_true(port_close(port) && port_close(neighbour));
}

TEST(statistics_that_hang_hold_up_neither_carrier_nor_link)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	nic->slow = true;
	AWAIT(nic->waiting);
	nic->unplugged_cable = true;
	AWAIT(!port_status(port).carrier);
	nic->unplugged_cable = false;
	port_set_link(port, false);
	AWAIT(!nic->link_up);
	port_set_link(port, true);
	AWAIT(port_status(port).carrier);

	const unsigned int calls = nic->statistics_calls;

	port_refresh(port);
	assert_int_equal(nic->statistics_calls, calls);
	nic->missed = 7;
	nic->slow = false;
	AWAIT(port_status(port).rx_missed == 7);
	assert_true(port_close(port));
}

TEST(the_last_refresh_has_fresh_counts)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	port->stopping = true;
	for (unsigned int missed = 1; missed <= 3; missed++) {
		nic->missed = missed;
		port_refresh(port);
		assert_int_equal(port_status(port).rx_missed, missed);
	}
	assert_true(port_close(port));
}

TEST(a_reset_sets_the_nic_up_again_and_loses_no_count)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	nic->missed = 5;
	AWAIT(port_status(port).rx_missed == 5);
	nic->reset_result = -EIO;
	nic_raise(nic, RTE_ETH_EVENT_INTR_RESET);
	port_refresh(port);
	assert_false(port_status(port).carrier);
	AWAIT(nic_logged("cannot reset the device"));
	assert_false(receives(port) || port_status(port).removed);

	nic->reset_result = 0;
	AWAIT(port_status(port).carrier && receives(port));
	expect_a_wire(nic);
	nic->missed = 2;
	AWAIT(port_status(port).rx_missed == 7);
	assert_true(port_close(port));
}

TEST(a_driver_without_a_reset_is_started_again)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	nic->reset_result = -ENOTSUP;
	nic_raise(nic, RTE_ETH_EVENT_INTR_RESET);
	AWAIT(nic_logged("is back"));
	expect_a_wire(nic);
	assert_true(receives(port) && port_close(port));
}

TEST(a_link_stays_down_across_a_reset)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	port_set_link(port, false);
	AWAIT(!nic->link_up);
	nic_raise(nic, RTE_ETH_EVENT_INTR_RESET);
	AWAIT(nic_logged("is back"));
	assert_false(nic->link_up);
	port_set_link(port, true);
	AWAIT(nic->link_up && port_status(port).carrier);
	assert_true(port_close(port));
}

TEST(a_link_that_is_taken_down_during_a_reset_ends_up_down)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	nic->reset_result = -EIO;
	nic_raise(nic, RTE_ETH_EVENT_INTR_RESET);
	AWAIT(nic->resets > 0);
	nic->slow = true;
	nic->reset_result = 0;
	AWAIT(nic->waiting);
	port_set_link(port, false);
	AWAIT(nic_logged("takes it down"));
	nic->slow = false;
	AWAIT(nic_logged("is back"));
	assert_false(nic->link_up);
	port_set_link(port, true);
	AWAIT(nic->link_up);
	assert_true(port_close(port));
}

TEST(a_driver_that_cannot_take_its_link_down_says_so)
{
	nic_add()->has_no_link_control = true;

	struct port *port = lab_open(pci());

	port_set_link(port, false);
	AWAIT(nic_logged("cannot change the state"));
	assert_true(port_status(port).carrier && port_close(port));
}

/* The stand-in aborts on any call after it has been closed. */
static void expect_removed(struct port *port, const struct nic *nic)
{
	AWAIT(nic->closed && nic_logged("has been removed"));
	port_set_link(port, false);
	port->stopping = true;
	port_refresh(port);
	assert_true(port_status(port).removed);
	assert_false(port_status(port).carrier || receives(port));
	assert_true(port_close(port));
}

TEST(a_removal_that_the_driver_reports_ends_the_port)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	assert_true(nic->reports_removal);
	nic_raise(nic, RTE_ETH_EVENT_INTR_RMV);
	expect_removed(port, nic);
	assert_true(nic_device_released);
}

TEST(a_removal_that_linux_asks_for_ends_every_port_of_the_device)
{
	struct nic *first = nic_add(), *second = nic_add();
	struct port *one = lab_open(pci_port(0)), *other = lab_open(pci_port(1));

	rte_dev_event_callback_process("ffff:04:00.0", RTE_DEV_EVENT_REMOVE);
	port_refresh(one);
	assert_false(port_status(one).removed);
	rte_dev_event_callback_process(NIC_DEVICE_NAME, RTE_DEV_EVENT_REMOVE);
	expect_removed(one, first);
	expect_removed(other, second);
	assert_true(nic_device_released);
}

/* Last, since it stops EAL. */
TEST(a_link_that_is_held_down_stays_down_to_the_end)
{
	struct nic *nic = nic_add();
	struct port *port = lab_open(pci());

	port_set_link(port, false);
	AWAIT(!nic->link_up);
	assert_true(port_close(port));
	eal_stop();
	assert_false(nic->link_up || nic->started || nic_eal_cleaned_up);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		NIC_TEST(a_nic_passes_every_frame_and_heeds_no_pause),
		NIC_TEST(a_virtual_function_gets_the_trust_advice_even_if_it_says_yes),
		NIC_TEST(a_refusal_of_promiscuous_mode_is_logged),
		NIC_TEST(a_device_that_did_not_probe_has_its_causes_named),
		NIC_TEST(a_device_of_several_ports_is_asked_which),
		NIC_TEST(an_address_alone_means_the_port_of_that_name),
		NIC_TEST(rings_and_pools_follow_descriptors),
		NIC_TEST(a_kernel_interface_is_audited_and_holds_the_link),
		NIC_TEST(statistics_that_hang_hold_up_neither_carrier_nor_link),
		NIC_TEST(the_last_refresh_has_fresh_counts),
		NIC_TEST(a_reset_sets_the_nic_up_again_and_loses_no_count),
		NIC_TEST(a_driver_without_a_reset_is_started_again),
		NIC_TEST(a_link_stays_down_across_a_reset),
		NIC_TEST(a_link_that_is_taken_down_during_a_reset_ends_up_down),
		NIC_TEST(a_driver_that_cannot_take_its_link_down_says_so),
		NIC_TEST(a_removal_that_the_driver_reports_ends_the_port),
		NIC_TEST(a_removal_that_linux_asks_for_ends_every_port_of_the_device),
		cmocka_unit_test(a_link_that_is_held_down_stays_down_to_the_end),
	};

	return cmocka_run_group_tests(tests, lab_start, lab_stop);
}
