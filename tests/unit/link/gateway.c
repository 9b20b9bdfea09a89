#include "tests/unit/link/gateway.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/control/apply.h"
#include "src/dataplane/eal/eal.h"
#include "src/dataplane/harness/harness.h"
#include "src/link/health.h"
#include "src/link/static_keys.h"

struct gateway a, b;
static char folder[] = "/tmp/macsecd-link-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind;
	return place->level > 0 ? remove(path) : 0;
}

int gateways_begin(void **unused)
{
	struct fault fault;

	(void)unused;
	umask(077);
	return mkdtemp(folder) && chdir(folder) == 0 && harness_start_eal(1, NULL, false, &fault)
		       ? 0
		       : -1;
}

int gateways_end(void **unused)
{
	(void)unused;
	eal_stop();
	return rmdir(folder);
}

static void set_up(struct gateway *gateway, const char *name)
{
	*gateway = (struct gateway){.name = name};
	site_init(&gateway->site);
	gateway->site.services.dataplane = dataplane_create(&(struct config){0}, &gateway->fault);
	assert_non_null(gateway->site.services.dataplane);
}

int gateways_set_up(void **unused)
{
	(void)unused;
	set_up(&a, "a");
	set_up(&b, "b");
	return 0;
}

static void tear_down(struct gateway *gateway)
{
	assert_true(site_clear(&gateway->site));
	while (gateway->queue_count > 0)
		free(gateway->queues[--gateway->queue_count]);
}

int gateways_tear_down(void **unused)
{
	(void)unused;
	tear_down(&a);
	tear_down(&b);
	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *write_site(const struct gateway *gateway, const char *links)
{
	FILE *file = fopen("site.toml", "we");

	assert_non_null(file);
	fprintf(file, "[daemon]\nstate_dir = \"%s\"\n%s", gateway->name, links);
	assert_int_equal(fclose(file), 0);
	return "site.toml";
}

bool try_links(struct gateway *gateway, const char *links)
{
	struct site *site = &gateway->site;
	struct config *running = site->config,
		      *next = config_load(write_site(gateway, links), stderr);

	assert_non_null(next);
	for (size_t i = 0; i < next->port_count; i++)
		if (next->ports[i].kind == PORT_IFACE)
			next->ports[i].kind = PORT_MEMORY;

	const bool applied = static_keys_open_journal(&site->services, next, &gateway->fault) &&
			     apply_config(site, next, false, &gateway->fault);

	config_free(applied ? running : next);
	for (size_t i = 0; i < site->port_count; i++) {
		const struct link_port *port = site->ports[i];

		assert_true(port->index < ARRAY_SIZE(gateway->queues));
		if (port->port->kind == PORT_MEMORY && !gateway->queues[port->index])
			gateway->queues[port->index] = queue_connect(port->port);
	}
	gateway->queue_count = site->ports_opened;
	return applied;
}

void use_links(struct gateway *gateway, const char *links)
{
	if (!try_links(gateway, links))
		fail_msg("%s", gateway->fault.text);
}

struct link *link_of(const struct gateway *gateway, const char *name)
{
	struct link *link = site_find_link(&gateway->site, name);

	assert_non_null(link);
	return link;
}

struct queue *queue_of(const struct gateway *gateway, const char *interface)
{
	const struct site *site = &gateway->site;

	for (size_t i = 0; i < site->port_count; i++)
		if (strcmp(site->config->ports[i].device, interface) == 0)
			return gateway->queues[site->ports[i]->index];
	return NULL;
}

static void take_mkpdus(void *link)
{
	health_check(link);
}

/* @return Whether it sent anything to its peer. */
static bool run(struct gateway *gateway, struct gateway *peer)
{
	struct queue *wan = queue_of(gateway, "wan");

	poll_until_still(gateway->site.services.dataplane);
	dataplane_each_with_mkpdus(gateway->site.services.dataplane, take_mkpdus);
	for (size_t i = 0; i < gateway->site.link_count; i++)
		health_check(gateway->site.links[i]);
	poll_until_still(gateway->site.services.dataplane);

	const bool sent = wan->left > 0;

	queue_forward(wan, queue_of(peer, "wan"));
	return sent;
}

void run_gateways(void)
{
	for (bool sent = true; sent;) {
		sent = run(&a, &b);
		sent |= run(&b, &a);
	}
}

bool crosses(struct gateway *from, unsigned int vlan)
{
	static uint32_t number;
	struct queue *exit = queue_of(from == &a ? &b : &a, "lan");

	exit->left = 0;
	queue_offer(queue_of(from, "lan"), vlan, ++number);
	run_gateways();
	return exit->left == 1 && frame_number(&exit->leaving[0]) == number &&
	       frame_vlan(&exit->leaving[0]) == vlan;
}

uint64_t inbound_count(const struct link *link, unsigned int verdict)
{
	struct macsec_counters outbound, inbound;

	dataplane_counters(link->handle, &outbound, &inbound);
	return inbound.frames[verdict];
}
