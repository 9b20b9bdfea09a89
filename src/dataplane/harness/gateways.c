/* Builds the gateways of a harness, and the frames that pass through them. */
#include <sched.h>
#include <stdlib.h>

#include <rte_ether.h>

#include "src/dataplane/eal/eal.h"
#include "src/dataplane/harness/internal.h"
#include "src/dataplane/internal.h"
#include "src/dataplane/offload.h"
#include "src/secy/inspect.h"

struct frame_head {
	uint8_t addresses[2 * RTE_ETHER_ADDR_LEN];
	uint16_t ethertype;
	uint16_t length;
	uint64_t number;
};

/* A site that no file could describe. */
struct site {
	struct config config;
	struct port_config ports[2 * HARNESS_SIDES];
	struct link_config links[2];
};

static uint8_t filler[MACSEC_MAX_FRAME_BYTES];

static struct frame_head frame_head(uint32_t length, uint64_t number)
{
	return (struct frame_head){{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1},
				   RTE_BE16(ETHERTYPE_EXPERIMENTAL),
				   length,
				   number};
}

void harness_frame_write(uint8_t *data, uint32_t length, uint64_t number)
{
	struct frame_head head = frame_head(length, number);

	memcpy(data, &head, sizeof(head));
	memcpy(data + sizeof(head), filler, length - sizeof(head));
}

uint64_t harness_frame_number(const uint8_t *data, uint32_t length)
{
	struct frame_head head = frame_head(length, 0);

	if (length < sizeof(head) ||
	    memcmp(data, &head, offsetof(struct frame_head, number)) != 0 ||
	    memcmp(data + sizeof(head), filler, length - sizeof(head)) != 0)
		return 0;
	memcpy(&head, data, sizeof(head));
	return head.number;
}

static void describe_site(struct site *site, size_t links, uint32_t mtu)
{
	*site = (struct site){.config = {.port_count = links * HARNESS_SIDES,
					 .ports = site->ports,
					 .link_count = links,
					 .links = site->links}};
	for (size_t i = 0; i < links * HARNESS_SIDES; i++)
		site->ports[i] = (struct port_config){.kind = PORT_MEMORY,
						      .name = "memory",
						      .secure = i % HARNESS_SIDES == HARNESS_SECURE,
						      .clear_mtu = mtu};
	for (size_t i = 0; i < links; i++)
		site->links[i] =
			(struct link_config){.name = "harness",
					     .clear.port = i * HARNESS_SIDES + HARNESS_CLEAR,
					     .secure.port = i * HARNESS_SIDES + HARNESS_SECURE,
					     .mtu = mtu};
}

bool harness_start_eal(unsigned int workers, char *offload, bool devices, struct fault *fault)
{
	static char *arguments[] = {"--no-telemetry"};
	struct site site;

	for (size_t i = 0; i < sizeof(filler); i++)
		filler[i] = i % 251;
	describe_site(&site, 2, CONFIG_MAX_MTU);
	for (size_t i = 0; devices && i < site.config.port_count; i++) {
		site.ports[i].kind = PORT_VDEV;
		site.ports[i].link_count = CONFIG_MAX_LINKS;
	}
	site.config.worker_count = 2 * (size_t)workers;
	site.links[0].offload_device = offload;
	site.config.eal = arguments;
	site.config.eal_count = RTE_DIM(arguments);
	return eal_start(&site.config, fault);
}

/* Goes round the CPUs from the highest down, since the lowest takes most interrupts. */
static unsigned int next_cpu(const cpu_set_t *cpus, unsigned int *cursor)
{
	do
		*cursor = (*cursor + CPU_SETSIZE - 1) % CPU_SETSIZE;
	while (!CPU_ISSET(*cursor, cpus));
	return *cursor;
}

static bool usable_cpus(cpu_set_t *cpus, struct fault *fault)
{
	return sched_getaffinity(0, sizeof(*cpus), cpus) == 0 ||
	       fault_set(fault, "cannot tell which CPUs to use: %s", strerror(errno));
}

bool harness_place_workers(struct config *config, unsigned int workers, unsigned int *cursor,
			   struct fault *fault)
{
	cpu_set_t cpus;

	if (!usable_cpus(&cpus, fault))
		return false;
	config->worker_count = workers;
	for (size_t i = 0; i < workers; i++)
		config->workers[i] = next_cpu(&cpus, cursor);
	return true;
}

bool harness_add_link(struct dataplane *dataplane, struct link_ports *ports,
		      struct macsec_secy *secy, uint32_t mtu, struct carrier_config carrier)
{
	struct link_policy *policy;

	ports->link = dataplane_link_create(dataplane, NULL);
	if (!ports->link || !(policy = calloc(1, sizeof(*policy))))
		return false;
	policy->secy = secy;
	policy->mtu = mtu;
	policy->carrier = carrier;
	if (!dataplane_equip(ports->link, policy, &ports->secure)) {
		free(policy);
		return false;
	}
	dataplane_connect(ports);
	dataplane_publish(ports->link, policy);
	return true;
}

bool harness_wire(struct dataplane *dataplane, const struct link_ports *links, size_t count)
{
	struct wiring *wiring = wiring_create(links, count);

	if (wiring)
		dataplane_rewire(dataplane, wiring);
	return wiring;
}

static struct port_handle *open_port(struct dataplane *dataplane, const struct port_config *config,
				     struct port **port, struct fault *fault)
{
	*port = port_open(config, fault);
	return *port ? dataplane_port_create(dataplane, *port, config->secure) : NULL;
}

/* On failure @p fault keeps its text, unless there is more to say than that memory is short. */
static bool add_gateway(struct harness *harness, size_t gateway, struct dataplane *dataplane,
			const struct site *site, struct fault *fault)
{
	struct link_ports *link = &harness->links[gateway];

	for (enum harness_side side = HARNESS_CLEAR; side < HARNESS_SIDES; side++) {
		struct port_handle **handle =
			side == HARNESS_CLEAR ? &link->clear_port : &link->secure_port;

		*handle = open_port(dataplane, &site->ports[side], &harness->ports[gateway][side],
				    fault);
		if (!*handle)
			return false;
	}
	if (!harness_add_link(dataplane, link, harness->plan.secys[gateway], site->links[0].mtu,
			      harness->plan.carrier))
		return false;
	if (!harness->plan.offload)
		return true;

	struct offload_device *device = offload_open(dataplane, &site->links[0], fault);

	return device && (offload_load(device, 0, link->link->latest) ||
			  fault_set(fault, "%s has no room for the keys", harness->plan.offload));
}

static void remove_gateway(struct harness *harness, size_t gateway)
{
	const struct link_ports *link = &harness->links[gateway];
	struct link_policy *policy = link->link ? link->link->latest : NULL;

	if (policy) {
		offload_unload(policy);
		policy->secy = NULL; /* It is the caller's. */
	}
	if (link->link)
		dataplane_link_retire(link->link);
	if (link->clear_port)
		dataplane_port_destroy(link->clear_port);
	if (link->secure_port)
		dataplane_port_destroy(link->secure_port);
	for (size_t side = 0; side < HARNESS_SIDES; side++)
		if (harness->ports[gateway][side])
			port_close(harness->ports[gateway][side]);
}

static bool build(struct harness *harness, struct fault *fault)
{
	const struct harness_plan *plan = &harness->plan;
	unsigned int cursor = 0;
	struct site site;
	cpu_set_t cpus;

	if (!usable_cpus(&cpus, fault))
		return false;
	harness->cpu_for_each = (size_t)CPU_COUNT(&cpus) >= harness->gateway_count * plan->workers;

	size_t links = harness->cpu_for_each ? 1 : harness->gateway_count;

	describe_site(&site, links, RTE_MAX(plan->longest_frame - RTE_ETHER_HDR_LEN, 1500U));
	site.links[0].offload_device = plan->offload;
	site.links[0].secy = *secy_settings(plan->secys[0]);
	site.config.idle_sleep = plan->sleep;
	for (size_t gateway = 0; gateway < harness->gateway_count; gateway += links) {
		/* The scheduler finds a lone worker the quietest CPU. */
		if (harness->gateway_count * plan->workers > 1 &&
		    !harness_place_workers(&site.config, plan->workers, &cursor, fault))
			return false;

		struct dataplane *dataplane = dataplane_create(&site.config, fault);

		if (!dataplane)
			return false;
		harness->dataplanes[harness->dataplane_count++] = dataplane;
		fault_set(fault, "out of memory");
		for (size_t i = gateway; i < gateway + links; i++)
			if (!add_gateway(harness, i, dataplane, &site, fault))
				return false;
		if (!harness_wire(dataplane, &harness->links[gateway], links))
			return false;
	}
	return true;
}

struct harness *harness_create(const struct harness_plan *plan, struct fault *fault)
{
	struct harness *harness = calloc(1, sizeof(*harness));

	if (!harness) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	harness->plan = *plan;
	harness->gateway_count = plan->secys[1] ? 2 : 1;
	sem_init(&harness->finished, 0, 0);
	if (build(harness, fault))
		return harness;
	harness_destroy(harness);
	return NULL;
}

void harness_destroy(struct harness *harness)
{
	if (!harness)
		return;
	for (size_t gateway = 0; gateway < harness->gateway_count; gateway++)
		remove_gateway(harness, gateway);
	while (harness->dataplane_count > 0)
		dataplane_destroy(harness->dataplanes[--harness->dataplane_count]);
	sem_destroy(&harness->finished);
	free(harness);
}

bool harness_shares_workers(const struct harness *harness)
{
	return harness->dataplane_count < harness->gateway_count;
}

/* The receiver first, so that it is ready for the sender's first frame. */
bool harness_start(struct harness *harness, struct fault *fault)
{
	for (size_t i = harness->dataplane_count; i-- > 0;) {
		if (!dataplane_start(harness->dataplanes[i], fault)) {
			harness_stop(harness);
			return false;
		}
	}
	return true;
}

void harness_stop(struct harness *harness)
{
	for (size_t i = 0; i < harness->dataplane_count; i++)
		dataplane_stop(harness->dataplanes[i]);
	for (size_t gateway = 0; gateway < harness->gateway_count; gateway++)
		for (size_t side = 0; side < HARNESS_SIDES; side++)
			port_memory_connect(harness->ports[gateway][side], (struct memory_end){0});
}

uint64_t harness_dropped(const struct harness *harness, uint64_t *refused)
{
	uint64_t dropped = 0;

	*refused = 0;
	for (size_t gateway = 0; gateway < harness->gateway_count; gateway++) {
		struct macsec_counters outbound, inbound;
		struct lan_totals lan_out, lan_in;

		dataplane_totals(harness->links[gateway].link, &lan_out, &lan_in);
		dropped += lan_out.dropped + lan_in.dropped;
		dataplane_counters(harness->links[gateway].link, &outbound, &inbound);
		for (size_t verdict = MACSEC_FIRST_DROP; verdict < MACSEC_VERDICT_LIMIT; verdict++)
			if (verdict != LINK_QUEUE_FULL && verdict != LINK_EXPRESS_DROPPED &&
			    verdict != LINK_BULK_DROPPED)
				*refused += outbound.frames[verdict] + inbound.frames[verdict];
	}
	return dropped;
}
