/* Each limit that a later port can meet is refused with its fix, and the refusal costs nothing. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <rte_memzone.h>

#include "src/dataplane/port/pool.h"
#include "tests/unit/dataplane/port_lab.h"

static struct port_config memif(void)
{
	return lab_config(PORT_MEMIF, "one-more", 1500);
}

TEST(the_device_after_dpdks_last_is_refused)
{
	struct port_config tap = lab_config(PORT_TAP, "one-more", 1500);
	const struct config site = {.port_count = 1, .ports = &tap};
	struct port *ports[RTE_MAX_ETHPORTS];
	struct fault why;

	lab_need_network();
	for (unsigned int i = 0; i < RTE_MAX_ETHPORTS; i++) {
		char name[16];

		snprintf(name, sizeof(name), "tap%u", i);
		assert_true(port_can_open_later(&site, 0, &why));
		ports[i] = lab_open(lab_config(PORT_TAP, name, 1500));
	}
	assert_false(port_can_open_later(&site, 0, &why));
	assert_non_null(strstr(why.text, "opening one-more beyond DPDK's"));
	lab_expect_refusal(tap, "Ethernet devices are in use", "use iface or memif ports");
	assert_true(port_close(lab_open(memif())));

	assert_true(port_close(ports[3]));
	ports[3] = lab_open(tap);
	for (unsigned int i = 0; i < RTE_MAX_ETHPORTS; i++)
		assert_true(port_close(ports[i]));
}

/* A pool takes two memzones, and either may be the one that is missing. */
TEST(a_port_without_memzones_is_refused)
{
	static const struct rte_memzone *taken[1 << 16];
	size_t count = 0;

	for (; count < ARRAY_SIZE(taken); count++) {
		char name[RTE_MEMZONE_NAMESIZE];

		snprintf(name, sizeof(name), "taken%zu", count);
		taken[count] = rte_memzone_reserve(name, 64, SOCKET_ID_ANY, 0);
		if (!taken[count])
			break;
	}
	for (unsigned int left = 0; left < 2; left++) {
		lab_expect_refusal(memif(), "memzones are in use", "share ports by vlan");
		rte_memzone_free(taken[--count]);
	}
	assert_true(port_close(lab_open(memif())));
	while (count > 0)
		rte_memzone_free(taken[--count]);
}

static rlim_t mapped_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];

	assert_non_null(file);
	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	return strtoul(line, NULL, 10) * getpagesize();
}

TEST(a_port_without_address_space_neither_opens_nor_grows)
{
	if (EMULATED)
		skip();

	const struct port_config jumbo = lab_config(PORT_MEMORY, "jumbo", 9000);
	struct port *port = lab_open(lab_config(PORT_MEMORY, "memory", 1500));
	const uint32_t longest = port_status(port).max_frame_bytes;
	const unsigned int memzones = lab_memzones();
	struct rlimit before;
	struct fault fault;

	getrlimit(RLIMIT_AS, &before);
	setrlimit(RLIMIT_AS, &(struct rlimit){mapped_bytes() + (8 << 20), before.rlim_max});
	lab_expect_refusal(jumbo, "cannot allocate", "ulimit -v");

	const bool grew = port_adapt(port, &jumbo, &fault);

	setrlimit(RLIMIT_AS, &before);
	assert_false(grew);
	assert_non_null(strstr(fault.text, "ulimit -v"));
	assert_int_equal(port_status(port).max_frame_bytes, longest);
	assert_int_equal(lab_memzones(), memzones);
	assert_true(port_adapt(port, &jumbo, &fault));
	assert_true(port_close(port));
}

TEST(beside_a_vdev_port_memory_is_fixed_at_start)
{
	struct port_config vdev = lab_config(PORT_VDEV, "net_null0", 1500);
	const struct port_config later = lab_config(PORT_MEMIF, "later", 1500);
	struct port *ports[100];
	struct fault fault;
	size_t count = 0;

	port_pools_plan(&(struct config){.port_count = 1, .ports = &vdev}, false);
	while (count < ARRAY_SIZE(ports) && (ports[count] = port_open(&later, &fault)))
		count++;
	assert_in_range(count, 20, ARRAY_SIZE(ports) - 1);
	assert_non_null(strstr(fault.text, "memory is fixed at start, so restart macsecd"));
	while (count > 0)
		assert_true(port_close(ports[--count]));
	port_pools_plan(&(struct config){0}, false);
}

/* A memory port keeps the mbufs that it is sent, as a NIC does. */
TEST(a_port_from_the_start_feeds_no_more_queues_than_it_was_made_for)
{
	struct port_config ports[4];
	struct link_config links[] = {
		{.clear.port = 0, .secure.port = 1},
		{.clear.port = 2, .secure.port = 3},
		{.clear.port = 0, .secure.port = 3},
	};
	struct config site = {.port_count = 4, .ports = ports, .link_count = 2, .links = links};
	struct fault why;

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		ports[i] = lab_config(PORT_MEMORY, "memory", 1500);
		ports[i].secure = i % 2;
	}
	port_pools_plan(&site, false);

	struct port *port = lab_open(ports[0]);

	assert_true(port_can_adapt(port, &site, 0, &why));
	site.link_count++;
	assert_false(port_can_adapt(port, &site, 0, &why));
	assert_string_equal(why.text, "linking memory to more pci or vdev ports");
	assert_true(port_close(port));
	port_pools_plan(&(struct config){0}, false);
}

/* Root is exempt from `ulimit -u`, but no thread starts with a stack that cannot be mapped. */
TEST(a_port_without_a_thread_is_refused)
{
	pthread_attr_t before, huge;

	pthread_getattr_default_np(&before);
	pthread_attr_init(&huge);
	pthread_attr_setstacksize(&huge, SIZE_MAX / 4);
	assert_int_equal(pthread_setattr_default_np(&huge), 0);
	lab_expect_refusal(memif(), "cannot start a thread", "TasksMax");
	lab_expect_refusal(lab_config(PORT_MEMORY, "first", 1500), "cannot start a thread",
			   "TasksMax");
	pthread_setattr_default_np(&before);
	pthread_attr_destroy(&before);
	pthread_attr_destroy(&huge);
	assert_true(port_close(lab_open(memif())));
}

/* Last, since the limit cannot be raised again. */
TEST(a_port_without_file_descriptors_is_refused)
{
	const rlim_t for_two = 128 + 2 * 6;

	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){for_two, for_two}), 0);

	struct port *first = lab_open(memif()), *second = lab_open(memif());

	lab_expect_refusal(memif(), "needs 146 file descriptors and may have 140", "ulimit -n");
	assert_true(port_close(first));
	assert_true(port_close(lab_open(memif())));
	assert_true(port_close(second));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_device_after_dpdks_last_is_refused),
		cmocka_unit_test(a_port_without_memzones_is_refused),
		cmocka_unit_test(a_port_without_address_space_neither_opens_nor_grows),
		cmocka_unit_test(beside_a_vdev_port_memory_is_fixed_at_start),
		cmocka_unit_test(a_port_from_the_start_feeds_no_more_queues_than_it_was_made_for),
		cmocka_unit_test(a_port_without_a_thread_is_refused),
		cmocka_unit_test(a_port_without_file_descriptors_is_refused),
	};

	return cmocka_run_group_tests(tests, lab_start, lab_stop);
}
