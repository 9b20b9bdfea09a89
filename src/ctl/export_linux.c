/* macsecctl export-linux: the `ip macsec` commands that make a Linux box the other end. */
#include <inttypes.h>
#include <net/if.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include <sodium.h>

#include "src/common/array.h"
#include "src/common/escape.h"
#include "src/common/fingerprint.h"
#include "src/config/config.h"
#include "src/config/hex.h"
#include "src/config/setting_text.h"
#include "src/ctl/command.h"
#include "src/ctl/export_supplicant.h"
#include "src/ctl/fail.h"
#include "src/dataplane/classify.h"

enum {
	MACSEC_OVERHEAD = MACSEC_HEADROOM + MACSEC_TAILROOM,
};

static const char *const warnings[] = {
	"these commands contain keys; keep them out of shell history, logs and shared files",
	"Linux restarts its PN at every boot and each time these commands run, which reuses "
	"nonces; use new keys each time, or MKA",
};

struct script {
	const struct link_config *links;
	size_t link_count;
	const struct endpoint *udp; /* Where the gateway listens, if on a udp port. */
	const char *device;         /* The Linux box's own port. */
	bool has_peer;
	const char *peer_name; /* If --peer is not an SCI. */
	uint64_t peer;
};

static const char *on_off(bool flag)
{
	return flag ? "on" : "off";
}

/* As one word for a POSIX shell. */
static void print_quoted(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

	if (!text[strspn(text, plain)]) {
		fputs(text, stdout);
		return;
	}
	putchar('\'');
	for (; *text; text++)
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*text);
	putchar('\'');
}

static void print_comment(const char *what, const char *name)
{
	printf("# %s ", what);
	print_quoted(escaped(name).text);
	putchar('\n');
}

static bool is_named_peer(const struct script *script, const struct sc_config *sc)
{
	if (script->peer_name)
		return sc->name && strcmp(sc->name, script->peer_name) == 0;
	return sc->sci == script->peer;
}

/* The channel that Linux will send on, or NULL. */
static const struct sc_config *linux_channel(const struct script *script,
					     const struct link_config *link)
{
	for (size_t i = 0; i < link->rx_count; i++)
		if (script->has_peer ? is_named_peer(script, &link->rx[i]) : link->rx_count == 1)
			return &link->rx[i];
	return NULL;
}

static const char *obstacle(const struct script *script, const struct link_config *link)
{
	if (link->mka && script->link_count > 1)
		return "it uses MKA, and so needs a file of its own; export each link with --link";
	if (link->secy.suite->standing != MACSEC_STANDING_IEEE)
		return "Linux has only the gcm-aes ciphers; choose one of those";
	if (link->secy.offset)
		return "Linux has no confidentiality offset; remove offset";
	if (link->carrier.encapsulate)
		return "Linux does not unpack MPPDUs; remove encapsulate";
	if (link->secure.tunnel && script->udp->port == 0)
		return "Linux must know which port to send to; give udp a port number, such as "
		       "4789";
	if (link->secy.validate == MACSEC_VALIDATE_NULL)
		return "it has validate = \"null\", and so needs no MACsec peer";
	if (link->mka)
		return supplicant_obstacle(link);
	if (!linux_channel(script, link) && (link->rx_count || script->has_peer))
		return "say which of its [[link.rx]] the Linux box is, with --peer SCI";
	if (link->secure.port != script->links[0].secure.port)
		return "it is on another secure port than the first link; export each with --link";
	return NULL;
}

/* The box's port or VXLAN interface, or the VLAN interface @p depth tags above the port. */
static void print_carrier(const struct script *script, const struct link_config *link,
			  unsigned int depth)
{
	if (link->secure.tunnel) {
		printf("vxlan%u", link->secure.vni);
		return;
	}
	if (depth == 0) {
		print_quoted(script->device);
		return;
	}
	printf("%s%u", depth == 1 && link->secure.service_tag ? "svlan" : "vlan",
	       link->secure.vlans[0]);
	if (depth == 2)
		printf(".%u", link->secure.vlans[1]);
}

static bool outer_tag_is_made(const struct script *script, const struct link_config *link)
{
	for (const struct link_config *other = script->links; other < link; other++)
		if (other->secure.service_tag == link->secure.service_tag &&
		    other->secure.vlans[0] == link->secure.vlans[0])
			return true;
	return false;
}

static void print_vlans(const struct script *script, const struct link_config *link)
{
	for (unsigned int depth = 0; depth < link->secure.vlan_count; depth++) {
		if (depth == 0 && outer_tag_is_made(script, link))
			continue;
		printf("ip link add link ");
		print_carrier(script, link, depth);
		printf(" name ");
		print_carrier(script, link, depth + 1);
		printf(" up type vlan protocol %s id %u\n",
		       depth == 0 ? vlan_protocol_text(&link->secure) : "802.1Q",
		       link->secure.vlans[depth]);
	}
}

/* The MTU of the interface under Linux's MACsec. */
static uint32_t carrier_mtu(const struct link_config *link)
{
	const struct port_status wide_enough = {
		.max_frame_bytes = ETHERNET_HEADER_BYTES + link->mtu + MACSEC_OVERHEAD +
				   CONFIG_MAX_VLANS * VLAN_TAG_BYTES};

	return MIN(link->mtu + MACSEC_OVERHEAD,
		   outer_header_room(&link->secure, &wide_enough, link->carrier.mtu) -
			   ETHERNET_HEADER_BYTES);
}

/* A gateway that listens on all its addresses leaves it to the user to name one. */
static void print_gateway_address(const struct script *script)
{
	if (endpoint_is_wildcard(script->udp))
		printf("\"${GATEWAY:?set it to the address of the gateway}\"");
	else
		fputs(endpoint_address_text(script->udp).text, stdout);
}

/*
 * Linux listens on the port that it sends to, unless its forwarding table says otherwise. It would
 * also send each flow from another port, but a gateway without `remote` answers to that port.
 */
static void print_vxlan(const struct script *script, const struct link_config *link)
{
	const unsigned int port = link->secure.remote.port ?: script->udp->port;
	const unsigned int vni = link->secure.vni;

	printf("ip link add name vxlan%u mtu %u type vxlan id %u local %s dstport %u "
	       "srcport %u %u nolearning udpcsum\n",
	       vni, carrier_mtu(link), vni, link->secure.tunnel == AF_INET6 ? "::" : "0.0.0.0",
	       port, port, MIN(port + 1, UINT16_MAX));
	/* With an IPv6 address of its own, the interface would talk in the clear. */
	printf("ip link set dev vxlan%u addrgenmode none\nip link set dev vxlan%u up\n", vni, vni);
	printf("bridge fdb append 00:00:00:00:00:00 dev vxlan%u port %u dst ", vni,
	       script->udp->port);
	print_gateway_address(script);
	putchar('\n');
}

/* Linux refuses `sci` beside `send_sci off`, so the SCI is given as an address and a port. */
static void print_secy(const struct script *script, const struct link_config *link,
		       const struct sc_config *own, size_t number)
{
	const struct macsec_settings *secy = &link->secy;
	uint16_t port = own ? (uint16_t)own->sci : 1;
	bool end_station = secy->end_station && !secy->scb && port == 1;

	printf("ip link add link ");
	print_carrier(script, link, link->secure.vlan_count);
	printf(" name macsec%zu", number);
	if (own)
		printf(" address %.17s", sci_text(own->sci).text);
	if (port)
		printf(" type macsec port %u send_sci %s", port,
		       on_off(secy->send_sci || (link->rx_count > 1 && !end_station)));
	else
		printf(" type macsec sci %016" PRIx64 " send_sci on", own->sci);
	printf(" end_station %s cipher %s encrypt %s validate %s replay %s", on_off(end_station),
	       secy->suite->name, on_off(secy->encrypt),
	       secy->protect ? config_validate_names[secy->validate] : "check",
	       on_off(secy->replay));
	if (secy->replay)
		printf(" window %u", secy->window);
	printf(" encodingsa %u\n", own && own->sa_count ? own->sas[0].an : 0);
}

static void print_sa(const struct macsec_suite *suite, const struct macsec_sa_params *sa)
{
	struct fingerprint fingerprint = fingerprint_of(sa->key, suite->key_bytes);
	char hex[2 * MACSEC_MAX_KEY_BYTES + 1];

	printf(" sa %u %s %" PRIu64, sa->an, suite->pn_bits == 64 ? "xpn" : "pn", sa->pn);
	if (suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN)
		printf(" salt %s ssci %08x", /* `ip` reads an SSCI as hex. */
		       sodium_bin2hex(hex, sizeof(hex), sa->salt, sizeof(sa->salt)), sa->ssci);
	printf(" on key %s",
	       sodium_bin2hex(hex, sizeof(hex), fingerprint.bytes, sizeof(fingerprint.bytes)));
	printf(" %s\n", sodium_bin2hex(hex, sizeof(hex), sa->key, suite->key_bytes));
	sodium_memzero(hex, sizeof(hex));
}

static void print_receiver(const struct macsec_suite *suite, const struct sc_config *sc,
			   size_t number)
{
	if (sc->name)
		print_comment("peer", sc->name);
	printf("ip macsec add macsec%zu rx sci %016" PRIx64 " on\n", number, sc->sci);
	for (size_t i = 0; i < sc->sa_count; i++) {
		printf("ip macsec add macsec%zu rx sci %016" PRIx64, number, sc->sci);
		print_sa(suite, &sc->sas[i]);
	}
}

static void print_link(const struct script *script, size_t number)
{
	const struct link_config *link = &script->links[number];
	const struct sc_config *own = linux_channel(script, link);

	putchar('\n');
	print_comment("link", link->name);
	if (own && own->name)
		print_comment("this box is the peer", own->name);
	if (link->secure.tunnel)
		print_vxlan(script, link);
	print_vlans(script, link);
	print_secy(script, link, own, number);
	for (size_t i = 0; own && i < own->sa_count; i++) {
		printf("ip macsec add macsec%zu tx", number);
		print_sa(link->secy.suite, &own->sas[i]);
	}
	if (link->has_sci)
		print_receiver(link->secy.suite, &link->tx, number);
	for (size_t i = 0; i < link->rx_count; i++)
		if (&link->rx[i] != own)
			print_receiver(link->secy.suite, &link->rx[i], number);
	printf("ip link set dev macsec%zu mtu %u up\n", number,
	       carrier_mtu(link) - MACSEC_OVERHEAD);

	if (!link->secy.send_sci)
		fprintf(stderr,
			"warning: link \"%s\" sends no SCI, so older Linux takes only frames "
			"whose source is the SCI's address, with port 1; prefer send_sci = true\n",
			escaped(link->name).text);
}

static int print_script(const struct script *script)
{
	uint32_t mtu = 0;

	for (size_t i = 0; i < script->link_count; i++) {
		const struct link_config *link = &script->links[i];
		const char *problem = obstacle(script, link);
		uint32_t inner_tag = link->secure.vlan_count == 2 ? VLAN_TAG_BYTES : 0;

		if (problem)
			return fail(EXIT_FAILURE, "link \"%s\" cannot be exported: %s",
				    escaped(link->name).text, problem);
		mtu = MAX(mtu, carrier_mtu(link) + inner_tag);
	}
	if (script->links[0].mka) {
		supplicant_print_file(script->links);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(warnings); i++)
		warn_in_export(warnings[i]);
	if (!script->udp->family) {
		printf("ip link set dev ");
		print_quoted(script->device);
		printf(" mtu %u up\n", mtu);
	} else if (endpoint_is_wildcard(script->udp)) {
		fputs("note: set GATEWAY to the gateway's address before running these commands\n",
		      stderr);
	}
	for (size_t i = 0; i < script->link_count; i++)
		print_link(script, i);
	return EXIT_SUCCESS;
}

static int export_links(struct script *script, const struct config *config, const char *path,
			const char *name)
{
	script->links = name ? config_find_link(config, name) : config->links;
	script->link_count = name ? 1 : config->link_count;
	if (!script->links)
		return fail(EXIT_USAGE, "%s has no link \"%s\"", path, name);
	script->udp = &config->ports[script->links[0].secure.port].local;
	if (script->peer_name && !linux_channel(script, &script->links[0]))
		return fail(EXIT_USAGE,
			    "--peer needs an SCI, such as 02:00:00:00:00:0b/1, or the name of a "
			    "[[link.rx]] of link \"%s\"",
			    escaped(script->links[0].name).text);
	return print_script(script);
}

int run_export_linux(const struct command_line *line)
{
	const char *path = line->arguments[0], *peer = line->options[OPTION_PEER];
	struct script script = {.device = line->options[OPTION_DEV] ?: "eth0", .has_peer = peer};

	if (!*script.device || strlen(script.device) >= IFNAMSIZ)
		return fail(EXIT_USAGE, "--dev needs an interface's name, such as eth0");
	if (peer && !sci_parse(peer, strlen(peer), &script.peer))
		script.peer_name = peer;

	struct config *config = config_load(path, stderr);
	int status = config ? export_links(&script, config, path, line->options[OPTION_LINK])
			    : EXIT_USAGE;

	config_free(config);
	return status;
}
