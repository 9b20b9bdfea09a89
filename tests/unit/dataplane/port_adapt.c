/* A port takes a larger mtu while a thread moves frames through it, as a worker would. */
#include <pthread.h>
#include <string.h>

#include <rte_lcore.h>

#include "src/common/ethernet.h"
#include "tests/unit/dataplane/port_lab.h"

enum {
	WINDOW = 16, /* Frames on their way: few enough that no queue overflows. */
	ROUND = 2000,
};

/* One direction. */
struct flow {
	struct port *from, *to;
	uint32_t lengths[WINDOW];
	atomic_uint sent, received, damaged;
	atomic_uint longest_received;
};

static struct traffic {
	struct flow flows[2];
	atomic_uint mtu; /* 0 to send no more. */
	atomic_bool over;
	pthread_t thread;
} traffic;

static void write_frame(uint8_t *frame, uint32_t length, uint32_t number)
{
	static const uint8_t header[] = {2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x88, 0xb5};

	memset(frame, (int)(number % 251), length);
	memcpy(frame, header, sizeof(header));
	memcpy(frame + sizeof(header), &number, sizeof(number));
}

/* Long and short frames take turns, since a port may carry them by different ways. */
static void send_one(struct flow *flow, uint32_t mtu)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(flow->from->pool);
	const uint32_t length = flow->sent % 2 ? ETHERNET_HEADER_BYTES + mtu : MIN_FRAME_BYTES;
	uint8_t *frame = mbuf ? (uint8_t *)rte_pktmbuf_append(mbuf, length) : NULL;

	if (frame)
		write_frame(frame, length, flow->sent);
	if (frame && port_fits(flow->from, frame, length) &&
	    flow->from->driver->transmit(flow->from, &mbuf, 1).count == 1)
		flow->lengths[flow->sent++ % WINDOW] = length;
	else
		rte_pktmbuf_free(mbuf);
}

static void receive_some(struct flow *flow)
{
	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	const unsigned int count = flow->to->driver->receive(flow->to, mbufs);
	uint8_t wanted[ETHERNET_HEADER_BYTES + CONFIG_MAX_MTU];

	for (unsigned int i = 0; i < count; i++) {
		const uint32_t length = flow->lengths[flow->received % WINDOW];

		write_frame(wanted, length, flow->received);
		flow->damaged += mbufs[i]->data_len != length ||
				 memcmp(rte_pktmbuf_mtod(mbufs[i], void *), wanted, length) != 0 ||
				 rte_pktmbuf_headroom(mbufs[i]) < PORT_HEADROOM ||
				 rte_pktmbuf_tailroom(mbufs[i]) < PORT_TAILROOM;
		flow->longest_received = RTE_MAX((uint32_t)flow->longest_received, length);
		flow->received++;
	}
	rte_pktmbuf_free_bulk(mbufs, count);
}

static void *move_frames(void *unused)
{
	rte_thread_register();
	while (!traffic.over) {
		for (struct flow *flow = traffic.flows; flow < traffic.flows + 2; flow++) {
			const uint32_t mtu = traffic.mtu;

			while (mtu && flow->sent - flow->received < WINDOW) {
				const unsigned int before = flow->sent;

				send_one(flow, mtu);
				if (flow->sent == before)
					break;
			}
			receive_some(flow);
		}
	}
	rte_thread_unregister();
	return unused;
}

static void carry_a_round(uint32_t mtu)
{
	traffic.mtu = mtu;
	for (struct flow *flow = traffic.flows; flow < traffic.flows + 2; flow++) {
		const unsigned int goal = flow->received + ROUND;

		AWAIT(flow->received >= goal);
		assert_int_equal(flow->longest_received, ETHERNET_HEADER_BYTES + mtu);
	}
}

static void adapt(struct port *port, struct port_config config, uint32_t mtu)
{
	const struct config site = {.port_count = 1, .ports = &config};
	struct fault fault;

	config.clear_mtu = mtu;
	if (!port_can_adapt(port, &site, 0, &fault) || !port_adapt(port, &config, &fault))
		fail_msg("%s", fault.text);
}

/* The two ports are the ends of one wire. @p mtus ends with 0. */
static void grow_under_traffic(struct port_config one, struct port_config other,
			       const uint32_t *mtus)
{
	struct port *left = lab_open(one), *right = lab_open(other);

	traffic = (struct traffic){.flows = {{left, right}, {right, left}}};
	AWAIT(port_status(left).carrier && port_status(right).carrier);
	assert_int_equal(pthread_create(&traffic.thread, NULL, move_frames, NULL), 0);
	carry_a_round(one.clear_mtu);
	for (; *mtus; mtus++) {
		adapt(left, one, *mtus);
		adapt(right, other, *mtus);
		carry_a_round(*mtus);
	}
	/* A smaller mtu takes no room away. */
	adapt(left, one, one.clear_mtu);
	adapt(right, other, other.clear_mtu);
	carry_a_round(traffic.mtu);

	traffic.mtu = 0;
	for (struct flow *flow = traffic.flows; flow < traffic.flows + 2; flow++)
		AWAIT(flow->received == flow->sent);
	traffic.over = true;
	pthread_join(traffic.thread, NULL);
	for (struct flow *flow = traffic.flows; flow < traffic.flows + 2; flow++) {
		const struct port_status status = port_status(flow->to);

		assert_int_equal(flow->damaged, 0);
		assert_int_equal(status.rx_frames, flow->received);
		assert_int_equal(status.rx_errors + status.rx_missed + status.rx_no_buffer, 0);
	}
	assert_true(port_close(left));
	assert_true(port_close(right));
}

TEST(iface_grows_without_loss)
{
	lab_need_network();
	lab_ip("link add left mtu 9000 type veth peer name right mtu 9000");
	grow_under_traffic(lab_config(PORT_IFACE, "left", 1500),
			   lab_config(PORT_IFACE, "right", 1500),
			   (const uint32_t[]){1600, 4000, 9000, 0});
}

TEST(memif_grows_without_loss)
{
	struct port_config server = lab_config(PORT_MEMIF, "memif.sock", 1500);

	server.memif_server = true;
	grow_under_traffic(server, lab_config(PORT_MEMIF, "memif.sock", 1500),
			   (const uint32_t[]){1600, 4000, 9000, 0});
}

/* An iface port on the tap's own interface is the kernel's end of it. */
TEST(tap_grows_without_loss)
{
	lab_need_network();
	grow_under_traffic(lab_config(PORT_TAP, "tap", 1000), lab_config(PORT_IFACE, "tap", 1000),
			   (const uint32_t[]){1400, 1500, 0});
}

static void expect_restart(struct port *port, struct port_config config, const char *why)
{
	const struct config site = {.port_count = 1, .ports = &config};
	const uint32_t longest = port_status(port).max_frame_bytes;
	struct fault fault;

	assert_false(port_can_adapt(port, &site, 0, &fault));
	assert_string_equal(fault.text, why);
	assert_false(port_adapt(port, &config, &fault));
	assert_non_null(strstr(fault.text, "needs a restart"));
	assert_int_equal(port_status(port).max_frame_bytes, longest);
}

TEST(what_a_running_port_cannot_become_is_named)
{
	lab_need_network();

	struct port_config config = lab_config(PORT_TAP, "tap", 1500);
	struct port *port = lab_open(config);

	expect_restart(port, lab_config(PORT_TAP, "tap", 9000), "raising mtu to 9000 on tap");
	config.secure = true;
	expect_restart(port, config, "making tap a secure port");
	assert_true(port_close(port));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(iface_grows_without_loss),
		cmocka_unit_test(memif_grows_without_loss),
		cmocka_unit_test(tap_grows_without_loss),
		cmocka_unit_test(what_a_running_port_cannot_become_is_named),
	};

	return cmocka_run_group_tests(tests, lab_start, lab_stop);
}
