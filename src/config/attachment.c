/* What tells a link's frames from those of the port's other links: VLAN tags, or a VNI. */
#include <netinet/in.h>

#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

enum {
	MAX_VLAN_ID = 4094, /* 802.1Q Table 9-2 reserves 0 and 4095. */
	DEFAULT_VNI = 1,
	MAX_VNI = (1 << 24) - 1,
};

static void read_vlans(struct reader *reader, const struct node *table,
		       struct attachment_config *attachment)
{
	const struct node *list = table_get(table, "vlan");
	const struct node *protocol = table_get(table, "vlan_protocol");

	attachment->vlan_count = list_count(reader, list, CONFIG_MAX_VLANS);
	for (size_t i = 0; i < attachment->vlan_count; i++) {
		uint32_t id = 0;

		read_u32(reader, list_at(list, i), 1, MAX_VLAN_ID, &id);
		attachment->vlans[i] = id;
	}

	int service_tag = attachment->vlan_count == 2;

	read_choice(reader, protocol, WORDS("802.1Q", "802.1ad"), &service_tag);
	attachment->service_tag = service_tag;
	if (protocol && (!list || (list->type == NODE_ARRAY && !list->count)))
		reader_fault(reader, protocol->name_at,
			     "vlan_protocol is the type of a tag, and this port has no vlan; add "
			     "one, or remove it");
}

/* Multicast, or the broadcast address and the reserved ones below it. */
static bool is_for_many(const struct endpoint *endpoint)
{
	return endpoint->address[0] >= (endpoint->family == AF_INET6 ? 0xff : 224);
}

static void read_remote(struct reader *reader, const struct node *table,
			const struct port_config *port, struct endpoint *remote)
{
	const struct node *node = table_get(table, "remote");

	if (!node && port->local.port == 0)
		reader_fault(reader, table->at,
			     "this port waits to be called, so it needs a port number; write one, "
			     "such as 4789, or add remote");
	if (!node || !read_endpoint(reader, node, 1,
				    "\"203.0.113.7:4789\" or \"[2001:db8::7]:4789\"", remote))
		return;
	if (endpoint_is_wildcard(remote) || is_for_many(remote))
		reader_fault(reader, node->at,
			     "remote must be one host; write the peer's address, or remove remote "
			     "to wait for its call");
	else if (remote->family != port->local.family)
		reader_fault(reader, node->at,
			     "udp and remote mix IPv4 and IPv6; write udp = \"%s:4789\"",
			     remote->family == AF_INET6 ? "[::]" : "0.0.0.0");
}

static void read_tunnel(struct reader *reader, const struct node *table,
			const struct port_config *port, struct attachment_config *attachment)
{
	attachment->tunnel = port->local.family;
	attachment->vni = DEFAULT_VNI;
	read_u32(reader, table_get(table, "vni"), 0, MAX_VNI, &attachment->vni);
	read_remote(reader, table, port, &attachment->remote);
}

static void refuse_keys(struct reader *reader, const struct node *table, const char *const *keys,
			const char *reason)
{
	for (; *keys; keys++)
		if (table_get(table, *keys))
			reader_fault(reader, table_get(table, *keys)->name_at, "%s; remove %s",
				     reason, *keys);
}

bool read_selector(struct reader *reader, const struct node *table, const struct port_config *port,
		   struct attachment_config *attachment)
{
	const size_t faults = reader->fault_count;

	if (port->kind != PORT_UDP) {
		read_vlans(reader, table, attachment);
		refuse_keys(reader, table, WORDS("vni", "remote"), "this is no udp port");
	} else if (port->local.family) {
		read_tunnel(reader, table, port, attachment);
		refuse_keys(reader, table, WORDS("vlan", "vlan_protocol"),
			    "links share a udp port by vni");
	}
	return reader->fault_count == faults;
}

void claim_selector(struct reader *reader, const struct node *table,
		    const struct attachment_config *attachment)
{
	/* Carriers stack two tags under either type, so only a lone tag's type counts. */
	const struct node *other = reader_claim(
		reader, table, "vlan %u.%u %d vni %u on %zu", attachment->vlans[0],
		attachment->vlans[1], attachment->vlan_count == 1 && attachment->service_tag,
		attachment->vni, attachment->port);

	if (other)
		reader_fault(
			reader, table->at,
			"this port is shared with line %u, and both take the same frames; give "
			"each link its own %s",
			other->at.line,
			attachment->tunnel ? "vni"
					   : "vlan (one may have none, and takes the rest)");
}
