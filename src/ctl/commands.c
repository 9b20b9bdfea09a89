/* Every command and option. The parser, the help and bash completion all follow these tables. */
#include "src/common/array.h"
#include "src/ctl/command.h"

const struct option_form option_forms[OPTION_LIMIT] = {
	[OPTION_BRIEF] = {"--brief", .value = NULL},
	[OPTION_CERTIFICATES] = {"--certificates", .value = NULL},
	[OPTION_CIPHER] = {"--cipher", .value = "NAME"},
	[OPTION_CLEAR] = {"--clear", .value = "PORT"},
	[OPTION_CLEAR_B] = {"--clear-b", .value = "PORT"},
	[OPTION_COUNT] = {"--count", .value = "N"},
	[OPTION_DEV] = {"--dev", .value = "INTERFACE"},
	[OPTION_DRY_RUN] = {"--dry-run", .value = NULL},
	[OPTION_ENCAPSULATE] = {"--encapsulate", .value = NULL},
	[OPTION_INTERVAL] = {"--interval", .value = "SECONDS"},
	[OPTION_JSON] = {"--json", .value = NULL},
	[OPTION_LINK] = {"--link", .value = "NAME"},
	[OPTION_MKA] = {"--mka", .value = NULL},
	[OPTION_NOW] = {"--now", .value = NULL},
	[OPTION_PEER] = {"--peer", .value = "SCI|NAME"},
	[OPTION_SECURE] = {"--secure", .value = "PORT"},
	[OPTION_SECURE_B] = {"--secure-b", .value = "PORT"},
	[OPTION_SIDE] = {"--side", .value = "clear|secure", .required = true},
	[OPTION_SIZE] = {"--size", .value = "BYTES"},
	[OPTION_WRITE] = {"--write", .value = "FILE|-", .letter = 'w', .required = true},
};

const struct command commands[] = {
	{
		.name = "show",
		.arguments = {"[LINK]"},
		.options = {OPTION_BRIEF, OPTION_JSON},
		.help = "links, keys in use, counters, and what is wrong; --brief gives one line "
			"for each link",
		.needs_daemon = true,
		.run = run_show,
	},
	{
		.name = "watch",
		.options = {OPTION_INTERVAL, OPTION_COUNT},
		.help = "live rates",
		.needs_daemon = true,
		.run = run_watch,
	},
	{
		.name = "reload",
		.options = {OPTION_DRY_RUN, OPTION_NOW, OPTION_JSON},
		.help = "apply the daemon's site file again, all or nothing; --dry-run only says "
			"what would change; --now ends removed keys without waiting for their "
			"successors",
		.needs_daemon = true,
		.run = run_reload,
	},
	{
		.name = "rekey",
		.arguments = {"LINK"},
		.help = "move to the next key",
		.needs_daemon = true,
		.run = run_link_request,
	},
	{
		.name = "reset-rx",
		.arguments = {"LINK"},
		.help = "accept a peer that has restarted its packet numbers",
		.needs_daemon = true,
		.run = run_link_request,
	},
	{
		.name = "ping",
		.arguments = {"LINK"},
		.options = {OPTION_COUNT, OPTION_SIZE, OPTION_INTERVAL, OPTION_PEER, OPTION_JSON},
		.help = "send probes through the link, and time the peer's replies",
		.needs_daemon = true,
		.run = run_ping,
	},
	{
		.name = "path-mtu",
		.arguments = {"LINK"},
		.options = {OPTION_PEER, OPTION_JSON},
		.help = "find the largest MTU that the carrier bears",
		.needs_daemon = true,
		.run = run_path_mtu,
	},
	{
		.name = "capture",
		.arguments = {"LINK", "[FILTER...]"},
		.options = {OPTION_SIDE, OPTION_COUNT, OPTION_WRITE},
		.help = "write the frames at one of the link's ports as pcap, with a filter like "
			"tcpdump's; -w is short for --write",
		.needs_daemon = true,
		.run = run_capture,
	},
	{
		.name = "clear",
		.arguments = {"LINK"},
		.help = "restart the counters that show prints; metrics and PNs go on",
		.needs_daemon = true,
		.run = run_link_request,
	},
	{
		.name = "init",
		.arguments = {"[FOLDER]"},
		.options = {OPTION_CIPHER, OPTION_MKA, OPTION_CERTIFICATES, OPTION_ENCAPSULATE,
			    OPTION_CLEAR, OPTION_SECURE, OPTION_CLEAR_B, OPTION_SECURE_B},
		.help = "write site-a.toml and site-b.toml with fresh keys, or with a CA and "
			"certificates; a PORT is an "
			"interface, a PCI address, or KIND=DEVICE such as xdp=eth1; with --secure "
			"udp=ADDRESS:PORT, site B calls site A there",
		.run = run_init,
	},
	{
		.name = "keygen",
		.arguments = {"[FILE]"},
		.options = {OPTION_CIPHER},
		.help = "print a fresh key, or write it to a new private file",
		.run = run_keygen,
	},
	{
		.name = "compare",
		.arguments = {"A.toml", "B.toml"},
		.options = {OPTION_LINK},
		.help = "name every mismatch between two ends",
		.run = run_compare,
	},
	{
		.name = "export-linux",
		.arguments = {"SITE.toml"},
		.options = {OPTION_LINK, OPTION_DEV, OPTION_PEER},
		.help = "print the `ip macsec` commands for a Linux peer, or under MKA the file "
			"for its wpa_supplicant",
		.run = run_export_linux,
	},
	{
		.name = "ciphers",
		.options = {OPTION_JSON},
		.help = "list the cipher suites, and their kernels on this CPU",
		.run = run_ciphers,
	},
	{0},
};

_Static_assert(ARRAY_SIZE(commands) <= COMMAND_LIMIT, "raise COMMAND_LIMIT");
