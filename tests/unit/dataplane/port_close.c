/* A port that closes gives back all that it took, but not while its mbufs are still in use. */
#include <glob.h>
#include <pthread.h>
#include <string.h>

#include <rte_lcore.h>

#include "tests/unit/dataplane/port_lab.h"

enum {
	MEMIF_PORTS = 280,
	IFACE_PORTS = 16,
	TAP_PORTS = 4,
	PORTS = MEMIF_PORTS + IFACE_PORTS + TAP_PORTS,
	FRAME_BYTES = 1500,
};

struct resting_frame {
	struct rte_mbuf *mbuf;
	char pool[RTE_MEMPOOL_NAMESIZE];
};

static struct port *open_memory(void)
{
	return lab_open(lab_config(PORT_MEMORY, "memory", 1500));
}

static struct resting_frame take_frame(struct port *port)
{
	struct resting_frame frame = {.mbuf = rte_pktmbuf_alloc(port->pool)};

	assert_non_null(frame.mbuf);
	memset(rte_pktmbuf_append(frame.mbuf, FRAME_BYTES), 0xa5, FRAME_BYTES);
	memcpy(frame.pool, frame.mbuf->pool->name, sizeof(frame.pool));
	return frame;
}

static void expect_intact(const struct resting_frame *frame)
{
	uint8_t wanted[FRAME_BYTES];

	memset(wanted, 0xa5, sizeof(wanted));
	assert_non_null(rte_mempool_lookup(frame->pool));
	assert_memory_equal(rte_pktmbuf_mtod(frame->mbuf, void *), wanted, sizeof(wanted));
}

/* A pool that retires later goes later, so by then any earlier one has had its chance. */
static void outlive_another_pool(void)
{
	struct port *port = open_memory();
	const struct resting_frame frame = take_frame(port);

	rte_pktmbuf_free(frame.mbuf);
	assert_true(port_close(port));
	AWAIT(!rte_mempool_lookup(frame.pool));
}

/* The mbuf then lies in that thread's cache, and not in the pool's ring. */
static void *free_as_worker(void *mbuf)
{
	rte_thread_register();
	rte_pktmbuf_free(mbuf);
	rte_thread_unregister();
	return NULL;
}

TEST(each_pool_stays_until_its_last_mbuf_returns)
{
	const struct port_config jumbo = lab_config(PORT_MEMORY, "memory", 9000);
	struct port *neighbour = open_memory(), *port = open_memory();
	const struct resting_frame small = take_frame(port);
	struct fault fault;
	pthread_t worker;

	assert_true(port_adapt(port, &jumbo, &fault));

	const struct resting_frame large = take_frame(port);

	assert_string_not_equal(small.pool, large.pool);
	assert_true(port_close(port));
	outlive_another_pool();
	expect_intact(&small);
	expect_intact(&large);

	assert_int_equal(pthread_create(&worker, NULL, free_as_worker, large.mbuf), 0);
	pthread_join(worker, NULL);
	AWAIT(!rte_mempool_lookup(large.pool));
	expect_intact(&small);
	rte_pktmbuf_free(small.mbuf);
	AWAIT(!rte_mempool_lookup(small.pool));
	assert_true(port_close(neighbour));
}

TEST(an_mbuf_outlives_even_the_last_port)
{
	struct port *port = open_memory();
	const struct resting_frame frame = take_frame(port);

	assert_true(port_close(port));
	expect_intact(&frame);
	rte_pktmbuf_free(frame.mbuf);
	assert_true(port_close(open_memory()));
	assert_null(rte_mempool_lookup(frame.pool));
}

static size_t count_paths(const char *pattern)
{
	glob_t found;

	assert_int_equal(glob(pattern, 0, NULL, &found), 0);

	const size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

static struct port *open_numbered(unsigned int number)
{
	const bool is_memif = number < MEMIF_PORTS;
	char device[16];

	/* Memif and iface ports come in pairs, and the memif ones connect. */
	snprintf(device, sizeof(device), "p%u", is_memif ? number / 2 : number);

	struct port_config config = lab_config(is_memif                     ? PORT_MEMIF
					       : number < PORTS - TAP_PORTS ? PORT_IFACE
									    : PORT_TAP,
					       device, 1500);

	config.memif_server = is_memif && number % 2 == 0;
	return lab_open(config);
}

static void open_and_close_all(void)
{
	struct port *ports[PORTS];

	for (unsigned int i = 0; i < PORTS; i++)
		ports[i] = open_numbered(i);
	for (unsigned int i = 0; i < PORTS; i++)
		AWAIT(port_status(ports[i]).carrier);
	/* In another order than they were opened in: 7 shares no factor with PORTS. */
	for (unsigned int i = 0; i < PORTS; i++)
		assert_true(port_close(ports[i * 7 % PORTS]));
}

TEST(hundreds_of_later_ports_leave_nothing_behind)
{
	lab_need_network();
	for (unsigned int i = MEMIF_PORTS; i < MEMIF_PORTS + IFACE_PORTS; i += 2) {
		char words[64];

		snprintf(words, sizeof(words), "link add p%u type veth peer name p%u", i, i + 1);
		lab_ip(words);
	}
	/* DPDK keeps a few things for good, from its first device on. */
	assert_true(port_close(open_numbered(PORTS - 1)));

	const size_t descriptors = count_paths("/proc/self/fd/*");
	const size_t threads = count_paths("/proc/self/task/*");
	const unsigned int memzones = lab_memzones();

	for (unsigned int round = 0; round < 2; round++) {
		open_and_close_all();
		assert_int_equal(count_paths("/proc/self/fd/*"), descriptors);
		assert_int_equal(lab_memzones(), memzones);
		AWAIT(count_paths("/proc/self/task/*") <= threads);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_pool_stays_until_its_last_mbuf_returns),
		cmocka_unit_test(an_mbuf_outlives_even_the_last_port),
		cmocka_unit_test(hundreds_of_later_ports_leave_nothing_behind),
	};

	return cmocka_run_group_tests(tests, lab_start, lab_stop);
}
