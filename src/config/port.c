/* Ports, and how links share them. */
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/un.h>

#include "src/config/file.h"
#include "src/config/hex.h"
#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

enum {
	MAX_SOCKET_BYTES = sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1,
};

static const char *const kind_names[] = {
	[PORT_PCI] = "pci",     [PORT_IFACE] = "iface", [PORT_XDP] = "xdp", [PORT_TAP] = "tap",
	[PORT_MEMIF] = "memif", [PORT_VDEV] = "vdev",   [PORT_UDP] = "udp", [PORT_PCAP] = "pcap_in",
};

/* A port as one link describes it. */
struct mention {
	const struct node *table;
	const struct link_config *link;
	struct port_config port;
	const char *identity; /* Equal for all mentions of one device, in this reading. */
	size_t index;
};

/* The key that says what kind of port this is, or NULL. */
static const struct node *read_kind(struct reader *reader, struct mention *mention)
{
	const struct node *found = NULL;

	for (enum port_kind kind = PORT_PCI; kind <= PORT_PCAP; kind++) {
		const struct node *node = table_get(mention->table, kind_names[kind]);

		if (!node && kind == PORT_PCAP)
			node = table_get(mention->table, "pcap_out");
		if (node && found) {
			reader_fault(reader, node->name_at,
				     "a port cannot be both %s and %s; keep one", found->name,
				     node->name);
			return NULL;
		}
		if (node) {
			found = node;
			mention->port.kind = kind;
		}
	}
	if (!found)
		reader_fault(reader, mention->table->at,
			     "this port names no device; give one of pci, iface, xdp, tap, memif, "
			     "vdev, udp, or pcap_in and pcap_out");
	return found;
}

/* Takes up to @p max_digits hex digits and then @p end, and moves past them. */
static bool take_field(const char **text, size_t max_digits, char end, unsigned long *field)
{
	size_t digits = strspn(*text, HEX_DIGITS);

	if (!digits || digits > max_digits || (*text)[digits] != end)
		return false;
	*field = strtoul(*text, NULL, 16);
	*text += digits + 1;
	return true;
}

/* Leaves @p arguments at the comma after the address, or at the end. NULL for no address. */
static const char *parse_pci_address(struct reader *reader, const char *text,
				     const char **arguments)
{
	unsigned long domain = 0, bus, slot, function;

	*arguments = strchrnul(text, ',');
	text = reader_scratch_text(reader, "%.*s", (int)(*arguments - text), text);

	bool has_domain = strchr(text, ':') != strrchr(text, ':');

	if ((has_domain && !take_field(&text, 8, ':', &domain)) ||
	    !take_field(&text, 2, ':', &bus) || !take_field(&text, 2, '.', &slot) ||
	    !take_field(&text, 1, '\0', &function) || slot > 0x1f || function > 7)
		return NULL;
	return reader_scratch_text(reader, "%04lx:%02lx:%02lx.%lx", domain, bus, slot, function);
}

static bool read_descriptors(struct reader *reader, const struct node *node, uint32_t *count)
{
	if (!read_u32(reader, node, CONFIG_MIN_DESCRIPTORS, CONFIG_MAX_DESCRIPTORS, count))
		return !node;
	/* With any other count, some drivers refuse the queue and others leave their fast path. */
	return powerof2(*count) ||
	       reader_fault(reader, node->at,
			    "descriptors must be a power of two; write one such as 1024 or 4096");
}

/*
 * DPDK probes a device once, with one set of arguments. And a port that one link gave by number and
 * another did not would pass for two, so that it could be both clear and secure.
 */
static bool claim_pci_device(struct reader *reader, const struct mention *mention,
			     const char *address)
{
	const struct mention *first = reader_claim(reader, mention, "pci device %s", address);

	if (first && strcmp(first->port.device, mention->port.device) != 0)
		return reader_fault(
			reader, mention->table->at,
			"line %u gives this device's driver other arguments; write both alike",
			first->table->at.line);
	if (first && first->port.has_device_port != mention->port.has_device_port)
		return reader_fault(reader, mention->table->at,
				    "line %u names this device too, and only one of the two says "
				    "which of its ports; give both a device_port",
				    first->table->at.line);
	return true;
}

static bool read_pci(struct reader *reader, const struct node *node, struct mention *mention)
{
	const struct node *device_port = table_get(mention->table, "device_port");
	struct port_config *port = &mention->port;
	const char *arguments;

	if (!read_text(reader, node, &port->device))
		return false;

	const char *address = parse_pci_address(reader, node->text, &arguments);

	if (!address)
		return reader_fault(reader, node->at,
				    "this is not a PCI address; write it as \"0000:03:00.1\", as "
				    "`lspci -D` does");
	if (strcmp(arguments, ",") == 0 || strchr(arguments, ' '))
		return reader_fault(reader, node->at,
				    "a driver's arguments follow the comma, with no space; write "
				    "them as \"0000:03:00.1,key=value,key=value\"");
	port->device = reader_keep_text(reader, "%s%s", address, arguments);
	port->has_device_port = read_u32(reader, device_port, 0, UINT8_MAX, &port->device_port);
	if (!read_descriptors(reader, table_get(mention->table, "descriptors"),
			      &port->descriptors) ||
	    (device_port && !port->has_device_port))
		return false;
	mention->identity = device_port ? reader_scratch_text(reader, "pci %s port %u", address,
							      port->device_port)
					: reader_scratch_text(reader, "pci %s", address);
	return claim_pci_device(reader, mention, address);
}

static bool read_interface(struct reader *reader, const struct node *node, struct mention *mention)
{
	if (!read_text(reader, node, &mention->port.device))
		return false;
	/* Linux forbids the first three; the others would start a new DPDK argument. */
	if (node->count >= IFNAMSIZ || strpbrk(node->text, "/: ,="))
		return reader_fault(
			reader, node->at,
			"an interface's name has at most %d bytes, and no space or any of "
			"/:,=; use the name that `ip link` shows",
			IFNAMSIZ - 1);
	mention->identity = reader_scratch_text(reader, "interface %s", node->text);
	return true;
}

static bool read_memif(struct reader *reader, const struct node *node, struct mention *mention)
{
	const struct node *role = table_get(mention->table, "role");
	int is_server = false;

	read_choice(reader, role, WORDS("client", "server"), &is_server);
	mention->port.memif_server = is_server;
	if (!read_path(reader, node, &mention->port.device))
		return false;
	if (strlen(mention->port.device) > MAX_SOCKET_BYTES || strchr(mention->port.device, ','))
		return reader_fault(
			reader, node->at,
			"a memif socket's path has at most %d bytes and no comma; choose another",
			MAX_SOCKET_BYTES);
	mention->identity = reader_scratch_text(reader, "memif %d %s", is_server,
						file_identity(reader, mention->port.device) ?: "");
	return true;
}

static bool read_vdev(struct reader *reader, const struct node *node, struct mention *mention)
{
	if (!read_text(reader, node, &mention->port.device))
		return false;
	mention->identity =
		reader_scratch_text(reader, "vdev %.*s", (int)strcspn(node->text, ","), node->text);
	return true;
}

/* Linux lets no socket have one of a host's addresses while another has them all. */
static void claim_udp_port(struct reader *reader, const struct node *node,
			   const struct endpoint *local)
{
	const struct node *first =
		reader_claim(reader, node, "udp port %u %u", local->family, local->port);
	struct endpoint other;

	if (first && local->port != 0 && endpoint_parse(first->text, &other) &&
	    endpoint_is_wildcard(&other) != endpoint_is_wildcard(local))
		reader_fault(reader, node->at,
			     "line %u has this port number too, and one of the two takes every "
			     "address; write both alike, or choose another number",
			     first->at.line);
}

static bool read_udp(struct reader *reader, const struct node *node, struct mention *mention)
{
	struct port_config *port = &mention->port;

	if (!port->secure)
		return reader_fault(reader, node->name_at,
				    "a udp port would carry the LAN's frames unprotected; use it "
				    "only as the secure port");
	if (!read_endpoint(reader, node, 0, "\"0.0.0.0:4789\" or \"[::]:4789\"", &port->local))
		return false;
	claim_udp_port(reader, node, &port->local);
	port->device = reader_keep_text(reader, "%s", endpoint_text(&port->local).text);
	mention->identity = reader_scratch_text(reader, "udp %s", port->device);
	return true;
}

static bool read_pcap(struct reader *reader, struct mention *mention)
{
	const struct node *in = table_get(mention->table, "pcap_in");
	const struct node *out = table_get(mention->table, "pcap_out");
	struct port_config *port = &mention->port;
	bool in_valid = !in || read_path(reader, in, &port->pcap_in);
	bool out_valid = !out || read_path(reader, out, &port->pcap_out);

	if (!in_valid || !out_valid)
		return false;

	const char *input = in ? file_identity(reader, port->pcap_in) : NULL;
	const char *output = out ? file_identity(reader, port->pcap_out) : NULL;

	/* Any number of ports may discard their frames into /dev/null. */
	if (input || output)
		mention->identity =
			reader_scratch_text(reader, "pcap %s\n%s", input ?: "", output ?: "");
	else
		mention->identity = reader_scratch_text(reader, "sink %p", mention);
	return true;
}

static void read_gro(struct reader *reader, struct mention *mention)
{
	const struct node *gro = table_get(mention->table, "gro");
	struct port_config *port = &mention->port;

	read_flag(reader, gro, &port->gro);
	if (port->gro && (port->secure || (port->kind != PORT_IFACE && port->kind != PORT_TAP)))
		reader_fault(reader, gro->name_at,
			     "only a clear iface or tap port can merge TCP segments; remove gro");
}

static void refuse_key_of_other_kind(struct reader *reader, const struct mention *mention,
				     const char *key, enum port_kind owner)
{
	const struct node *node = table_get(mention->table, key);

	if (node && mention->port.kind != owner)
		reader_fault(reader, node->name_at, "only a %s port takes %s; remove it",
			     kind_names[owner], key);
}

static bool read_device(struct reader *reader, struct mention *mention)
{
	const struct node *node = read_kind(reader, mention);

	if (!node)
		return false;
	refuse_key_of_other_kind(reader, mention, "role", PORT_MEMIF);
	refuse_key_of_other_kind(reader, mention, "descriptors", PORT_PCI);
	refuse_key_of_other_kind(reader, mention, "device_port", PORT_PCI);
	read_gro(reader, mention);
	switch (mention->port.kind) {
	case PORT_PCI:
		return read_pci(reader, node, mention);
	case PORT_MEMIF:
		return read_memif(reader, node, mention);
	case PORT_VDEV:
		return read_vdev(reader, node, mention);
	case PORT_UDP:
		return read_udp(reader, node, mention);
	case PORT_PCAP:
		return read_pcap(reader, mention);
	default:
		return read_interface(reader, node, mention);
	}
}

static char *name_of(struct reader *reader, const struct port_config *port)
{
	if (port->kind == PORT_PCI) /* Without its driver's arguments. */
		return port->identity;
	if (port->kind != PORT_PCAP)
		return reader_keep_text(reader, "%s %s", kind_names[port->kind], port->device);
	if (port->pcap_in && port->pcap_out)
		return reader_keep_text(reader, "pcap %s, %s", port->pcap_in, port->pcap_out);
	return reader_keep_text(reader, "pcap %s", port->pcap_in ?: port->pcap_out);
}

static const char *full_path_unless_device(struct reader *reader, const char *path)
{
	return path && file_identity(reader, path) ? file_full_path(reader, path) : "";
}

/*
 * Within one reading a file is known by its inode. That changes when the daemon creates the file,
 * so from one reading to the next it is known by its path.
 */
static char *lasting_identity(struct reader *reader, const struct mention *mention)
{
	const struct port_config *port = &mention->port;

	if (port->kind == PORT_MEMIF)
		return reader_keep_text(reader, "memif %d %s", port->memif_server,
					file_full_path(reader, port->device));
	if (port->kind != PORT_PCAP)
		return reader_keep_text(reader, "%s", mention->identity);

	const char *input = full_path_unless_device(reader, port->pcap_in);
	const char *output = full_path_unless_device(reader, port->pcap_out);

	if (*input || *output)
		return reader_keep_text(reader, "pcap %s\n%s", input, output);
	/* Links never share a port on /dev/null, so each belongs to one side of one link. */
	return reader_keep_text(reader, "sink %d %s", port->secure, mention->link->name ?: "");
}

static void add_port(struct reader *reader, struct mention *mention)
{
	struct config *config = reader->config;
	struct port_config *port = &mention->port;

	port->name = name_of(reader, port);
	mention->index = config->port_count++;
	config->ports[mention->index] = *port;
	if (port->pcap_in)
		file_claim(reader, table_get(mention->table, "pcap_in"), port->pcap_in, false);
	if (port->pcap_out)
		file_claim(reader, table_get(mention->table, "pcap_out"), port->pcap_out, true);
}

static bool share_port(struct reader *reader, struct mention *mention, const struct mention *first)
{
	const struct port_config *port = &mention->port;
	struct position at = mention->table->at;
	uint32_t line = first->table->at.line;

	if (first->link == mention->link)
		return reader_fault(
			reader, at,
			"clear and secure are the same port, so plaintext would reach the "
			"untrusted side; give each its own");
	if (first->port.secure != port->secure)
		return reader_fault(
			reader, at,
			"this port is %s at line %u, so plaintext would reach the untrusted "
			"side; keep each port clear for all links, or secure for all",
			port->secure ? "clear" : "secure", line);
	if (first->port.kind != port->kind || first->port.gro != port->gro ||
	    first->port.descriptors != port->descriptors ||
	    (port->kind == PORT_VDEV && strcmp(first->port.device, port->device) != 0))
		return reader_fault(
			reader, at,
			"line %u opens the same device in another way; write both alike", line);
	mention->index = first->index;
	return true;
}

/* An MPPDU's length follows the carrier's MTU, whatever the LAN's is. */
static void make_room(struct port_config *port, const struct link_config *link)
{
	const struct carrier_config *carrier = &link->carrier;
	const bool takes_mppdus = port->secure && carrier->encapsulate;
	const uint32_t mtu = takes_mppdus && carrier->mtu
				     ? carrier->mtu - MACSEC_HEADROOM - MACSEC_TAILROOM
				     : link->mtu;

	port->clear_mtu = MAX(port->clear_mtu, mtu);
	port->takes_any_mppdu |=
		takes_mppdus && (port->kind == PORT_IFACE || port->kind == PORT_UDP);
}

void read_attachment(struct reader *reader, const struct node *table, bool secure,
		     struct link_config *link)
{
	struct attachment_config *attachment = secure ? &link->secure : &link->clear;

	if (!table_open(reader, table, TABLE_PORT))
		return;

	struct mention *mention = reader_scratch(reader, sizeof(*mention));

	*mention = (struct mention){.table = table, .link = link, .port.secure = secure};

	const bool has_device = read_device(reader, mention);
	const bool has_selector = read_selector(reader, table, &mention->port, attachment);

	if (!has_device)
		return;
	mention->port.identity = lasting_identity(reader, mention);

	const struct mention *first = reader_claim(reader, mention, "port %s", mention->identity);

	if (!first)
		add_port(reader, mention);
	else if (!share_port(reader, mention, first))
		return;

	struct port_config *port = &reader->config->ports[mention->index];

	attachment->port = mention->index;
	/* Hard links give a file several paths. The choice must not depend on their order. */
	if (strcmp(mention->port.identity, port->identity) < 0)
		port->identity = mention->port.identity;
	port->link_count++;
	make_room(port, link);
	if (has_selector)
		claim_selector(reader, table, attachment);
}
