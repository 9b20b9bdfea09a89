#include "src/config/index.h"

#include <stdlib.h>
#include <string.h>

#include "src/config/changes.h"

/* Each list holds pointers, so qsort() and bsearch() hand these functions pointers to pointers. */

static int by_identity(const void *left, const void *right)
{
	const struct port_config *const *a = left, *const *b = right;

	return strcmp((*a)->identity, (*b)->identity);
}

static int by_name(const void *left, const void *right)
{
	const struct link_config *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name);
}

static int by_offload(const void *left, const void *right)
{
	const struct link_config *const *a = left, *const *b = right;

	return strcmp((*a)->offload_device ?: "", (*b)->offload_device ?: "");
}

static int by_secure_port(const void *left, const void *right)
{
	const struct link_config *const *a = left, *const *b = right;

	if ((*a)->secure.port != (*b)->secure.port)
		return (*a)->secure.port < (*b)->secure.port ? -1 : 1;
	return by_name(left, right);
}

static int by_sci(const void *left, const void *right)
{
	const struct sc_config *const *a = left, *const *b = right;

	return ((*a)->sci > (*b)->sci) - ((*a)->sci < (*b)->sci);
}

static struct link_config **sorted_links(struct reader *reader,
					 int (*order)(const void *, const void *))
{
	const struct config *config = reader->config;
	struct link_config **links = reader_keep(reader, config->link_count, sizeof(*links));

	for (size_t i = 0; i < config->link_count; i++)
		links[i] = &config->links[i];
	qsort(links, config->link_count, sizeof(*links), order);
	return links;
}

static struct port_config **sorted_ports(struct reader *reader)
{
	const struct config *config = reader->config;
	struct port_config **ports = reader_keep(reader, config->port_count, sizeof(*ports));

	for (size_t i = 0; i < config->port_count; i++)
		ports[i] = &config->ports[i];
	qsort(ports, config->port_count, sizeof(*ports), by_identity);
	return ports;
}

static struct sc_config **sorted_peers(struct reader *reader, const struct link_config *link)
{
	struct sc_config **peers = reader_keep(reader, link->rx_count, sizeof(*peers));

	for (size_t i = 0; i < link->rx_count; i++)
		peers[i] = &link->rx[i];
	qsort(peers, link->rx_count, sizeof(*peers), by_sci);
	return peers;
}

void index_build(struct reader *reader)
{
	struct config *config = reader->config;

	config->ports_by_identity = sorted_ports(reader);
	config->links_by_name = sorted_links(reader, by_name);
	config->links_by_offload = sorted_links(reader, by_offload);
	config->links_by_secure_port = sorted_links(reader, by_secure_port);
	for (size_t i = 0; i < config->link_count; i++)
		config->links[i].rx_by_sci = sorted_peers(reader, &config->links[i]);
}

const struct link_config *config_find_link(const struct config *config, const char *name)
{
	const struct link_config *like = &(struct link_config){.name = (char *)name};
	struct link_config **found =
		bsearch(&like, config->links_by_name, config->link_count, sizeof(*found), by_name);

	return found ? *found : NULL;
}

const struct sc_config *config_find_peer(const struct link_config *link, uint64_t sci)
{
	const struct sc_config *like = &(struct sc_config){.sci = sci};

	if (!link->rx_count)
		return NULL;

	struct sc_config **found =
		bsearch(&like, link->rx_by_sci, link->rx_count, sizeof(*found), by_sci);

	return found ? *found : NULL;
}

const struct port_config *config_find_port(const struct config *config,
					   const struct port_config *like)
{
	struct port_config **found = bsearch(&like, config->ports_by_identity, config->port_count,
					     sizeof(*found), by_identity);

	return found ? *found : NULL;
}

bool uses_crypto_device(const struct config *config, const char *device)
{
	const struct link_config *like = &(struct link_config){.offload_device = (char *)device};

	return bsearch(&like, config->links_by_offload, config->link_count, sizeof(like),
		       by_offload);
}

bool pci_settings_differ(const struct port_config *a, const struct port_config *b)
{
	return a->kind == PORT_PCI && strcmp(a->identity, b->identity) == 0 &&
	       (strcmp(a->device, b->device) != 0 || a->descriptors != b->descriptors);
}

bool same_port_use(const struct port_config *a, const struct port_config *b)
{
	if (strcmp(a->identity, b->identity) != 0 || a->kind != b->kind || a->secure != b->secure ||
	    a->gro != b->gro || pci_settings_differ(a, b))
		return false;
	/* An identity leaves out a vdev's arguments, and takes /dev/null for no file at all. */
	if (a->kind == PORT_VDEV)
		return strcmp(a->device, b->device) == 0;
	return !a->pcap_in == !b->pcap_in && !a->pcap_out == !b->pcap_out;
}
