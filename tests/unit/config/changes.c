/* What a reload learns from two sites: their ports, restarts, default SCIs and differences. */
#include "src/config/changes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sodium.h>

#include "src/common/fingerprint.h"
#include "tests/unit/config/site.h"

#define KEY_C "5be08d17c4a9f3260d7e91b8a3c56f42"
#define SECOND(clear, secure) LINK("'a'", clear, secure)
#define TAPS SECOND("{ tap = 'a' }", "{ tap = 'b' }")
#define OFFLOAD(device) "offload.device = '" device "'\n"

/* A link that needs no key, so that a site can have any number of them. */
#define PLAIN(name, clear, secure)                                                                 \
	"[[link]]\nname = '" name "'\nclear = {" clear "}\nsecure = {" secure "}\n"                \
	"cipher = 'gcm-aes-128'\nprotect = false\nallow_unprotected = true\n"
#define SINK "pcap_out = '/dev/null'"

static bool same_clear_device(const struct config *a, const struct config *b)
{
	return config_find_port(b, &a->ports[a->links[0].clear.port]) ==
	       &b->ports[b->links[0].clear.port];
}

TEST(ports_match_by_device)
{
	static const struct {
		const char *a, *b;
		bool same;
	} cases[] = {
		{"iface = 'e'", "tap = 'e'", true},
		{"iface = 'e'", "iface = 'f'", false},
		{"pci = '3:0.1'", "pci = '0000:03:00.1'", true},
		{"vdev = 'net_null0'", "vdev = 'net_null0,copy=1'", true},
		{"vdev = 'net_null0'", "vdev = 'net_null1'", false},
		{"memif = 's'", "memif = './s'", true},
		{"memif = 's'", "memif = 's', role = 'server'", false},
		{"memif = 'none/s'", "memif = 'none/.//s'", true},
		{"pcap_in = 'p'", "pcap_out = 'p'", false},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *a = site_accept(MKA_SITE, EDITS("iface = 'lan0'", cases[i].a));
		struct config *b = site_accept(MKA_SITE, EDITS("iface = 'lan0'", cases[i].b));

		if (same_clear_device(a, b) != cases[i].same)
			fail_msg("%s against %s", cases[i].a, cases[i].b);
		config_free(a);
		config_free(b);
	}
}

static void expect_same_ports(const struct config *before, const char *site)
{
	struct config *after = site_accept(site, NULL);

	for (size_t i = 0; i < before->link_count; i++) {
		const struct link_config *was = &before->links[i];
		const struct link_config *is = config_find_link(after, was->name);

		assert_ptr_equal(config_find_port(after, &before->ports[was->clear.port]),
				 &after->ports[is->clear.port]);
		assert_ptr_equal(config_find_port(after, &before->ports[was->secure.port]),
				 &after->ports[is->secure.port]);
	}
	assert_false(config_needs_restart(before, after, stderr));
	config_free(after);
}

TEST(a_port_is_the_same_once_its_file_exists)
{
	static const char site[] = PLAIN("a", "memif = 'run/s'", "pcap_out = 'alias'");

	assert_int_equal(symlink("run/out", "alias"), 0);

	struct config *before = site_accept(site, NULL);

	assert_int_equal(mkdir("run", 0700), 0);
	expect_same_ports(before, site);
	site_write("run/s", 0600, "", 0);
	site_write("run/out", 0600, "", 0);
	expect_same_ports(before, site);
	expect_same_ports(before, PLAIN("a", "memif = 'run/../run/s'", "pcap_out = 'run/out'"));
	config_free(before);
}

TEST(ports_pair_up_in_a_reordered_file)
{
#define A PLAIN("a", SINK, SINK)
#define B PLAIN("b", "pcap_in = 'one', vlan = 1", SINK)
#define C PLAIN("c", "pcap_in = 'two', vlan = 2", SINK)
	site_write("one", 0600, "", 0);
	assert_int_equal(link("one", "two"), 0);

	struct config *before = site_accept(A B C, NULL);

	assert_int_equal(before->port_count, 5);
	expect_same_ports(before, A B C);
	expect_same_ports(before, C B A);
	config_free(before);
#undef A
#undef B
#undef C
}

#define RESTART " needs a restart; restart macsecd, or undo the change\n"
#define TWICE                                                                                      \
	" needs a restart; restart macsecd, or undo the change; one reload to remove the port "    \
	"and another to add it also works\n"
#define CLEAR(port) "iface = 'lan0'", port
#define FILES CLEAR("pcap_in = 'i'"), "iface = 'wan0'", "pcap_out = 'o'"

TEST(only_some_changes_need_a_restart)
{
	static const struct {
		const char *report; /* Empty if a reload will do. */
		const char *next[7];
		const char *running[7];
	} cases[] = {
		{"", .next = {KEY_A, KEY_B, "#link", "window = 9\nbypass = ['lldp']\nmtu = 1400"}},
		{"", .next = {"gcm-aes-128", "ascon-aead128"}},
		{"", .next = {MKA_SITE, GCM_SITE}},
		{"", .next = {"'wan'", "'new'"}},
		{"", .next = {"#end", TAPS}},
		{"", .running = {"#end", TAPS}},
		{"", .next = {CLEAR("memif = 's'"), "'wan0'", "'wan1', vlan = 2"}},
		{"", {CLEAR("xdp = 'x', vlan = 2"), "'wan'", "'new'"}, {CLEAR("xdp = 'x'")}},
		{"", .running = {"#link", OFFLOAD("d")}},
		{"", {"#end", TAPS OFFLOAD("d")}, {"#link", OFFLOAD("d")}},
		{"[daemon]: changing workers" RESTART, .next = {"#daemon", "daemon.workers = [1]"}},
		{"[daemon]: changing state_dir" RESTART,
		 .next = {"#daemon", "daemon.state_dir = 's'"}},
		{"[daemon]: changing control" RESTART, .next = {"#daemon", "daemon.control = 's'"}},
		{"[daemon]: changing metrics" RESTART,
		 .next = {"#daemon", "daemon.metrics = 'localhost:1'"}},
		{"[daemon]: changing idle" RESTART, .next = {"#daemon", "daemon.idle = 'poll'"}},
		{"[daemon]: changing eal" RESTART, .next = {"#daemon", "daemon.eal = ['-v']"}},
		{"[daemon]: changing user" RESTART, .next = {"#daemon", "daemon.user = 'root'"}},
		{"link \"wan\": opening the clear port xdp x" RESTART,
		 .next = {CLEAR("xdp = 'x'")}},
		{"link \"wan\": opening the clear port pcap i" RESTART,
		 .next = {CLEAR("pcap_in = 'i'")}},
		{"link \"a\": closing the secure port vdev v" RESTART,
		 .running = {"#end", SECOND("{ tap = 'a' }", "{ vdev = 'v' }")}},
		{"link \"wan\": closing the clear port pci 0000:03:00.0" RESTART
		 "link \"wan\": opening the clear port pci 0000:03:00.1" RESTART,
		 {CLEAR("pci = '3:0.1'")},
		 {CLEAR("pci = '3:0.0'")}},
		{"link \"wan\": changing the driver's arguments or the descriptors of "
		 "pci 0000:03:00.0" RESTART,
		 {CLEAR("pci = '3:0.0,a=2'")},
		 {CLEAR("pci = '3:0.0,a=1'")}},
		{"link \"wan\": changing the driver's arguments or the descriptors of "
		 "pci 0000:03:00.0" RESTART,
		 {CLEAR("pci = '3:0.0', descriptors = 4096")},
		 {CLEAR("pci = '3:0.0'")}},
		{"", {CLEAR("pci = '0000:03:00.0,a=1'")}, {CLEAR("pci = '3:0.0,a=1'")}},
		{"link \"wan\": using tap lan0 as the clear port, while it is open as the clear "
		 "port "
		 "iface lan0," TWICE,
		 .next = {CLEAR("tap = 'lan0'")}},
		{"link \"wan\": using xdp lan0 as the clear port, while it is open as the clear "
		 "port "
		 "iface lan0," RESTART,
		 .next = {CLEAR("xdp = 'lan0'")}},
		{"link \"wan\": using iface lan0 as the secure port, while it is open as the clear "
		 "port "
		 "iface lan0," TWICE,
		 .next = {"lan0", "lan1", "wan0", "lan0"}},
		{"link \"wan\": using vdev v,x=1 as the clear port, while it is open as the clear "
		 "port "
		 "vdev v," RESTART,
		 {CLEAR("vdev = 'v,x=1'")},
		 {CLEAR("vdev = 'v'")}},
		{"link \"wan\": offload to a new crypto device, e," RESTART,
		 {"#link", OFFLOAD("e")},
		 {"#link", OFFLOAD("d")}},
		{"link \"a\": adding the clear port tap a to a daemon that has only pcap "
		 "files" RESTART,
		 {FILES, "#end", TAPS},
		 {FILES}},
		{"link \"a\": removing the clear port tap a, which leaves only pcap files," RESTART,
		 {FILES},
		 {FILES, "#end", TAPS}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *running = site_accept(MKA_SITE, cases[i].running);
		struct config *next = site_accept(MKA_SITE, cases[i].next);
		char text[512] = "";
		FILE *report = fmemopen(text, sizeof(text), "w");
		bool restart = config_needs_restart(running, next, report);

		fclose(report);
		if (restart != (*cases[i].report != '\0') || strcmp(text, cases[i].report) != 0)
			fail_msg("case %zu: wanted \"%s\", got: %s", i, cases[i].report, text);
		config_free(next);
		config_free(running);
	}
}

/* Each link is two letters: its name and its secure port. A capital name gives an sci, /1. */
static struct config *load_links(const char *links)
{
	char text[4096];
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (const char *at = links; *at; at += 2 + (at[2] == ' ')) {
		fprintf(out, PLAIN("%c", "tap = 't%c'", "iface = '%c', vlan = %d"), at[0], at[0],
			at[1], at[0]);
		if (at[0] < 'a')
			fputs("tx.sci = '02:00:00:00:00:0a/1'\n", out);
	}
	fclose(out);
	return site_accept(text, NULL);
}

TEST(default_scis_outlast_other_links)
{
	static const struct {
		const char *name;
		const char *sites[4]; /* The first starts, and the others are reloaded in turn. */
		const char *numbers;
	} cases[] = {
		{"a fresh start goes by name", {"cx ax dy bx"}, "3112"},
		{"a removal leaves a gap", {"ax bx cx", "cx bx"}, "32"},
		{"a new link takes its fresh-start number", {"ax bx", "bx cx dx"}, "213"},
		{"or else the lowest that is free", {"bx cx", "ax bx cx"}, "312"},
		{"a number outlasts several reloads", {"bx", "ax bx", "ax", "ax cx"}, "21"},
		{"a link that moves brings its number", {"ax bx cx dy", "cy dy ey"}, "312"},
		{"but displaces no link that stays", {"ax by", "ay by"}, "21"},
		{"a new port", {"ax bx", "by"}, "2"},
		{"the lowest avoids a given sci", {"Ax cx", "Ax bx cx"}, "132"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *running = load_links(cases[i].sites[0]);
		char numbers[8] = "";

		for (size_t j = 1; j < ARRAY_SIZE(cases[i].sites) && cases[i].sites[j]; j++) {
			struct config *next = load_links(cases[i].sites[j]);

			config_keep_default_scis(running, next);
			config_free(running);
			running = next;
		}
		for (size_t j = 0; j < running->link_count; j++) {
			assert_int_equal(running->links[j].secy.sci, running->links[j].tx.sci);
			numbers[j] = (char)('0' + (uint16_t)running->links[j].tx.sci);
		}
		if (strcmp(numbers, cases[i].numbers) != 0)
			fail_msg("%s: got %s, want %s", cases[i].name, numbers, cases[i].numbers);
		config_free(running);
	}
}

static void print_change(void *out, const char *link, const char *text)
{
	fprintf(out, "%s: %s\n", link, text);
}

/* Turns the fingerprints of the test keys into <A>, <B> and <C>. */
static void name_fingerprints(char *text)
{
	static const char *const keys[] = {KEY_A, KEY_B, KEY_C};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		uint8_t key[16];

		assert_null(strstr(text, keys[i]));
		sodium_hex2bin(key, sizeof(key), keys[i], strlen(keys[i]), NULL, NULL, NULL);

		const struct short_text print = fingerprint_text(key, sizeof(key));

		for (char *at; (at = strstr(text, print.text));) {
			const char *rest = at + strlen(print.text);

			memmove(at + sprintf(at, "<%c>", (char)('A' + i)), rest, strlen(rest) + 1);
		}
	}
}

#define OURS "02:00:00:00:00:0a/1"
#define PEER "02:00:00:00:00:0b/1"
#define NAMED(name) "[[link.rx]]\n", ("[[link.rx]]\nname = '" name "'\n")
#define SA_2 "[[link.tx.sa]]\nan = 2\nkey = '" KEY_C "'\n"
#define SA_2_FIRST "[[link.tx.sa]]\n", SA_2 "[[link.tx.sa]]\n"
#define PEER_C "[[link.rx]]\nname = 'c'\nsci = '02:00:00:00:00:0c/1'\n"

TEST(each_difference_is_told)
{
	static const struct {
		const char *told;
		const char *after[7];
		const char *before[7];
	} cases[] = {
		{"", .after = {"#daemon", "daemon.idle = 'poll'"}},
		{"", {"#daemon", TAPS}, {"#end", TAPS}},
		{"", {"#tx", PEER_C}, {"#end", PEER_C}},
		{"", {CLEAR("memif = './m'")}, {CLEAR("memif = 'm'")}},
		{"a: added the link\na: added the CAK named 02\n", .after = {"#end", TAPS}},
		{"wan: removed the link\n"
		 "wan: removed transmit SA 0 of " OURS ", key fingerprint <A>\n"
		 "wan: removed the peer " PEER "\n"
		 "wan: removed receive SA 1 of " PEER ", key fingerprint <B>\n"
		 "%s: added the link\n"
		 "%s: added transmit SA 0 of " OURS ", key fingerprint <A>\n"
		 "%s: added the peer " PEER "\n"
		 "%s: added receive SA 1 of " PEER ", key fingerprint <B>\n",
		 .after = {"'wan'", "'%s'"}},
		{"wan: changed the clear port from iface lan0 to tap lan0\n"
		 "wan: changed the secure port from iface wan0 to iface wan1\n",
		 .after = {CLEAR("tap = 'lan0'"), "wan0", "wan1"}},
		{"wan: changed the clear port from iface lan0 to iface lan0 with gro\n",
		 .after = {CLEAR("iface = 'lan0', gro = true")}},
		{"wan: changed the clear port from memif m (client) to memif m (server)\n",
		 {CLEAR("memif = 'm', role = 'server'")},
		 {CLEAR("memif = 'm'")}},
		{"wan: changed the clear vlan from none to 7\n"
		 "wan: changed the secure vlan from none to [4094, 9]\n",
		 .after = {"'lan0'", "'lan0', vlan = 7", "'wan0'", "'wan0', vlan = [4094, 9]"}},
		{"wan: changed mtu from 1500 to 9000\nwan: changed window from 0 to 5\n"
		 "wan: added the bypass of EtherType 0x88cc\n",
		 .after = {"#link", "mtu = 9000\nwindow = 5\nbypass = 'lldp'"}},
		{"wan: changed offload from none to d\n", .after = {"#link", OFFLOAD("d")}},
		{"wan: changed the min_bytes of offload from 1024 to 64\n",
		 {"#link", OFFLOAD("d") "offload.min_bytes = 64"},
		 {"#link", OFFLOAD("d")}},
		{"wan: changed sci from " OURS " to the default\n"
		 "wan: changed the key source from static keys to MKA\n"
		 "wan: removed transmit SA 0 of " OURS ", key fingerprint <A>\n"
		 "wan: added the CAK named 01\n",
		 {GCM_SITE, MKA_SITE},
		 {RX, ""}},
		{"wan: changed sci from the default to " OURS "\n"
		 "wan: changed the key source from MKA to static keys\n"
		 "wan: removed the CAK named 01\n"
		 "wan: added transmit SA 0 of " OURS ", key fingerprint <A>\n",
		 {RX, ""},
		 {GCM_SITE, MKA_SITE}},
		{"wan: changed priority from 16 to 9\nwan: the CAK named 01 is now the fallback\n",
		 {GCM_SITE, MKA_SITE, "#mka", "priority = 9", "#end", "fallback = true"},
		 {GCM_SITE, MKA_SITE}},
		{"wan: removed receive SA 1 of " PEER ", key fingerprint <B>\n"
		 "wan: added receive SA 1 of " PEER ", key fingerprint <C>\n",
		 .after = {KEY_B, KEY_C}},
		{"wan: added transmit SA 2 of " OURS ", key fingerprint <C>\n",
		 .after = {SA_2_FIRST}},
		{"wan: changed the order of the transmit SAs from 0, 2 to 2, 0\n",
		 {SA_2_FIRST},
		 {"#tx", SA_2}},
		{"wan: added the peer 02:00:00:00:00:0c/1 (c)\n", .after = {"#end", PEER_C}},
		{"wan: set the name of the peer " PEER " to %n\n", .after = {NAMED("%n")}},
		{"wan: removed the name of the peer " PEER ", which was x\n",
		 .before = {NAMED("x")}},
		{"wan: changed the name of the peer " PEER " from x to y\n",
		 {NAMED("y")},
		 {NAMED("x")}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *before = site_accept(GCM_SITE, cases[i].before);
		struct config *after = site_accept(GCM_SITE, cases[i].after);
		char text[1024] = "";
		FILE *out = fmemopen(text, sizeof(text), "w");
		size_t count = config_changes(before, after, print_change, out), lines = 0;

		fclose(out);
		name_fingerprints(text);
		if (strcmp(text, cases[i].told) != 0)
			fail_msg("case %zu: wanted \"%s\", got: %s", i, cases[i].told, text);
		for (const char *at = text; *at; at++)
			lines += *at == '\n';
		assert_int_equal(count, lines);
		config_free(before);
		config_free(after);
	}
}

TEST(a_peer_may_have_a_name)
{
	struct config *config =
		site_accept(GCM_SITE PEER_C PLAIN("c", "tap = 'a'", "tap = 'b'") PEER_C, NULL);
	const struct link_config *link = config_find_link(config, "wan");

	assert_null(config_find_peer(link, 0x02000000000b0001)->name);
	assert_string_equal(config_find_peer(link, 0x02000000000c0001)->name, "c");
	assert_null(config_find_peer(link, 0x02000000000d0001));
	config_free(config);

	site_refuse(GCM_SITE PEER_C, EDITS("name = 'c'", "name = ^'c'", NAMED("c")),
		    "taken by the peer at line");
	site_refuse(GCM_SITE PEER_C, EDITS("'c'", "^''"), "empty");
	site_refuse(GCM_SITE PEER_C, EDITS("'c'", "^\"a\\nb\""), "control character");
	site_refuse(GCM_SITE PEER_C, EDITS("'c'", "^'" KEY_A "'"), "looks like a key");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(ports_match_by_device),
		cmocka_unit_test(a_port_is_the_same_once_its_file_exists),
		cmocka_unit_test(ports_pair_up_in_a_reordered_file),
		cmocka_unit_test(only_some_changes_need_a_restart),
		cmocka_unit_test(default_scis_outlast_other_links),
		cmocka_unit_test(each_difference_is_told),
		cmocka_unit_test(a_peer_may_have_a_name),
	};

	return cmocka_run_group_tests(tests, site_enter, site_leave);
}
