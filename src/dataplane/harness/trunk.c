/*
 * Frames cross a trunk in two passes, so that each is timed alone:
 *
 *     near end:  source (clear) -> seal -> sink (secure) -> a tape
 *     far end:   the tape -> source (secure) -> open -> sink (clear)
 */
#include "src/dataplane/harness/trunk.h"

#include <inttypes.h>
#include <stdlib.h>

#include <rte_malloc.h>

#include "src/dataplane/harness/feed.h"
#include "src/dataplane/harness/internal.h"
#include "src/dataplane/internal.h"
#include "src/dataplane/port/ethdev.h"

enum {
	/* A pass takes a millisecond or so, and its tape fits a CPU's last cache. */
	PASS_BYTES = 8 << 20,
	FRAME_COST_BYTES = 128,
	PASS_SECONDS = 10,
};

enum end {
	NEAR,
	FAR,
	ENDS,
};

struct trunk_ports {
	struct port *ports[ENDS][HARNESS_SIDES];
	uint32_t mtu;
	unsigned int most_links;
	bool one_length;
	size_t frames; /* In a pass. */
	uint16_t *lengths;
	struct tape tape;
};

struct gateway {
	struct dataplane *dataplane;
	struct port_handle *handles[HARNESS_SIDES];
	struct link_ports *links;
};

struct trunk {
	struct trunk_ports *ports;
	size_t link_count;
	uint16_t *vlans; /* For each frame of a pass, or NULL. */
	uint64_t frames_sent;
	struct gateway gateways[ENDS];
};

static enum harness_side entry_of(enum end end)
{
	return end == NEAR ? HARNESS_CLEAR : HARNESS_SECURE;
}

static uint16_t device_of(const struct trunk_ports *ports, enum end end, bool source)
{
	const enum harness_side side = source ? entry_of(end) : !entry_of(end);

	return ((const struct ethdev_port *)ports->ports[end][side])->id;
}

static struct port *open_device(const struct trunk_ports *ports, enum end end,
				enum harness_side side, struct fault *fault)
{
	char device[64];
	const struct port_config config = {.kind = PORT_VDEV,
					   .name = device,
					   .device = device,
					   .secure = side == HARNESS_SECURE,
					   .link_count = ports->most_links,
					   .clear_mtu = ports->mtu};

	snprintf(device, sizeof(device), "net_null%d,size=%u,no-rx=%d", end * HARNESS_SIDES + side,
		 ports->lengths[0], side != entry_of(end));
	return port_open(&config, fault);
}

static bool deal_lengths(struct trunk_ports *ports, const uint16_t *lengths, size_t count)
{
	size_t bytes = 0;

	ports->lengths = calloc(PASS_BYTES / FRAME_COST_BYTES, sizeof(*ports->lengths));
	if (!ports->lengths)
		return false;
	ports->one_length = true;
	ports->mtu = RTE_ETHER_MTU;
	while (bytes < PASS_BYTES) {
		const uint16_t length = lengths[ports->frames % count];

		ports->lengths[ports->frames++] = length;
		ports->one_length &= length == lengths[0];
		ports->mtu = RTE_MAX(ports->mtu, (uint32_t)length - RTE_ETHER_HDR_LEN);
		bytes += length + FRAME_COST_BYTES;
	}
	/* Protection and fragments' headers add less than a frame's cost and an eighth. */
	ports->tape.room = bytes + bytes / 8;
	ports->tape.bytes = malloc(ports->tape.room);
	return ports->tape.bytes;
}

struct trunk_ports *trunk_ports_open(const uint16_t *lengths, size_t count, unsigned int most_links,
				     struct fault *fault)
{
	struct trunk_ports *ports = calloc(1, sizeof(*ports));
	bool good = ports && deal_lengths(ports, lengths, count);

	if (good)
		ports->most_links = most_links;
	else
		fault_set(fault, "out of memory");
	for (enum end end = NEAR; good && end < ENDS; end++)
		for (enum harness_side side = HARNESS_CLEAR; good && side < HARNESS_SIDES; side++)
			good = (ports->ports[end][side] = open_device(ports, end, side, fault));
	if (good)
		return ports;
	trunk_ports_close(ports);
	return NULL;
}

void trunk_ports_close(struct trunk_ports *ports)
{
	if (!ports)
		return;
	for (enum end end = NEAR; end < ENDS; end++)
		for (enum harness_side side = HARNESS_CLEAR; side < HARNESS_SIDES; side++)
			if (ports->ports[end][side])
				port_close(ports->ports[end][side]);
	free(ports->tape.bytes);
	free(ports->lengths);
	free(ports);
}

static bool add_links(struct trunk *trunk, enum end end, const struct trunk_plan *plan)
{
	struct gateway *gateway = &trunk->gateways[end];
	const struct carrier_config carrier = {.encapsulate = plan->encapsulate};

	for (enum harness_side side = HARNESS_CLEAR; side < HARNESS_SIDES; side++)
		if (!(gateway->handles[side] = dataplane_port_create(gateway->dataplane,
								     trunk->ports->ports[end][side],
								     side == HARNESS_SECURE)))
			return false;
	gateway->links = calloc(trunk->link_count, sizeof(*gateway->links));
	for (size_t i = 0; gateway->links && i < trunk->link_count; i++) {
		const struct attachment_config tag = {.vlan_count = plan->links > 0,
						      .vlans = {i + 1}};
		struct macsec_secy *secy =
			plan->create_secy(plan->context, i, end == FAR, plan->encapsulate);

		gateway->links[i] = (struct link_ports){NULL, gateway->handles[HARNESS_CLEAR],
							gateway->handles[HARNESS_SECURE], tag, tag};
		if (!secy || !harness_add_link(gateway->dataplane, &gateway->links[i], secy,
					       trunk->ports->mtu, carrier)) {
			macsec_secy_destroy(secy);
			return false;
		}
	}
	return gateway->links &&
	       harness_wire(gateway->dataplane, gateway->links, trunk->link_count);
}

static bool deal_vlans(struct trunk *trunk)
{
	trunk->vlans = calloc(trunk->ports->frames, sizeof(*trunk->vlans));
	for (size_t i = 0; trunk->vlans && i < trunk->ports->frames; i++)
		trunk->vlans[i] = 1 + random() % trunk->link_count;
	return trunk->vlans;
}

static bool build(struct trunk *trunk, const struct trunk_plan *plan, struct fault *fault)
{
	struct config config = {0};
	unsigned int cursor = 0;

	if (plan->links > 0 && !deal_vlans(trunk))
		return fault_set(fault, "out of memory");
	if (plan->workers > 1 && !harness_place_workers(&config, plan->workers, &cursor, fault))
		return false;
	for (enum end end = NEAR; end < ENDS; end++) {
		if (!(trunk->gateways[end].dataplane = dataplane_create(&config, fault)))
			return false;
		if (!add_links(trunk, end, plan))
			return fault_set(fault, "out of memory");
	}
	return true;
}

struct trunk *trunk_create(struct trunk_ports *ports, const struct trunk_plan *plan,
			   struct fault *fault)
{
	struct trunk *trunk = calloc(1, sizeof(*trunk));

	if (!trunk) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	trunk->ports = ports;
	trunk->link_count = RTE_MAX(plan->links, 1U);
	if (build(trunk, plan, fault))
		return trunk;
	trunk_destroy(trunk);
	return NULL;
}

void trunk_destroy(struct trunk *trunk)
{
	if (!trunk)
		return;
	for (struct gateway *each = trunk->gateways; each < trunk->gateways + ENDS; each++) {
		for (size_t i = 0; each->links && i < trunk->link_count; i++)
			if (each->links[i].link)
				dataplane_link_retire(each->links[i].link);
		for (enum harness_side side = HARNESS_CLEAR; side < HARNESS_SIDES; side++)
			if (each->handles[side])
				dataplane_port_destroy(each->handles[side]);
		if (each->dataplane)
			dataplane_destroy(each->dataplane);
		free(each->links);
	}
	free(trunk->vlans);
	free(trunk);
}

static bool run_workers(struct dataplane *dataplane, struct feed *feed, struct fault *fault)
{
	struct timespec limit;

	if (!dataplane_start(dataplane, fault))
		return false;
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += PASS_SECONDS;

	const bool ended = sem_timedwait(&feed->ended, &limit) == 0;

	dataplane_stop(dataplane);
	return ended || fault_set(fault, "the gateway stopped taking frames");
}

/* Sends a pass through one end's devices: by its gateway, or by the bare forwarder. */
static bool run_pass(struct trunk *trunk, enum end end, bool bare, double *ticks,
		     struct fault *fault)
{
	struct trunk_ports *ports = trunk->ports;
	const uint16_t source = device_of(ports, end, true);
	struct feed feed = {.frames = ports->tape.frames, .tape = &ports->tape};
	bool good = true;

	if (end == NEAR)
		feed = (struct feed){.frames = ports->frames,
				     .lengths = ports->one_length && !trunk->vlans ? NULL
										   : ports->lengths,
				     .vlans = trunk->vlans};

	const struct rte_eth_rxtx_callback *callback =
		rte_eth_add_rx_callback(source, 0, feed_receive, &feed);

	if (!callback)
		return fault_set(fault, "out of memory");
	sem_init(&feed.ended, 0, 0);
	if (bare)
		feed_swap_addresses(&feed, source, device_of(ports, end, false));
	else
		good = run_workers(trunk->gateways[end].dataplane, &feed, fault);
	sem_destroy(&feed.ended);
	rte_eth_remove_rx_callback(source, 0, callback);
	rte_free((void *)callback);
	*ticks = (double)feed.ticks / (double)ports->frames;
	return good;
}

/* A pass of its own, so that the copying is not timed. */
static bool record(struct trunk *trunk, struct fault *fault)
{
	struct tape *tape = &trunk->ports->tape;
	const uint16_t sink = device_of(trunk->ports, NEAR, false);
	const struct rte_eth_rxtx_callback *callback =
		rte_eth_add_tx_callback(sink, 0, tape_record, tape);
	double ticks;

	if (!callback)
		return fault_set(fault, "out of memory");
	tape->used = tape->frames = 0;

	const bool good = run_pass(trunk, NEAR, false, &ticks, fault);

	rte_eth_remove_tx_callback(sink, 0, callback);
	rte_free((void *)callback);
	trunk->frames_sent += trunk->ports->frames;
	return good;
}

static bool all_arrived(const struct trunk *trunk, struct fault *fault)
{
	uint64_t arrived = 0;

	for (size_t i = 0; i < trunk->link_count; i++) {
		struct lan_totals outbound, inbound;

		dataplane_totals(trunk->gateways[FAR].links[i].link, &outbound, &inbound);
		arrived += inbound.forwarded;
	}
	return arrived == trunk->frames_sent ||
	       fault_set(fault, "%" PRIu64 " frames were sent, and %" PRIu64 " came through",
			 trunk->frames_sent, arrived);
}

bool trunk_run(struct trunk *trunk, double ticks[TRUNK_PASSES], struct fault *fault)
{
	return run_pass(trunk, NEAR, true, &ticks[TRUNK_SWAP_CLEAR], fault) &&
	       run_pass(trunk, NEAR, false, &ticks[TRUNK_SEAL], fault) && record(trunk, fault) &&
	       run_pass(trunk, FAR, true, &ticks[TRUNK_SWAP_SECURE], fault) &&
	       run_pass(trunk, FAR, false, &ticks[TRUNK_OPEN], fault) && all_arrived(trunk, fault);
}
