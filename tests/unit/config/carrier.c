/* The settings by which a link suits its carrier. */
#include <string.h>

#include "src/config/changes.h"
#include "src/config/setting_text.h"
#include "tests/unit/config/site.h"

#define WAN "iface = 'wan0'"
#define UDP "udp = '0.0.0.0:4789'"
#define PACKED "encapsulate = true\n"
#define SECOND(secure) "#end", LINK("'b'", "{ tap = 'b' }", secure)

TEST(a_rate_has_many_spellings)
{
	static const struct {
		const char *line;
		uint64_t rate;
		const char *text;
	} cases[] = {
		{"rate = '100M'", 100000000, "100M"},
		{"rate = '64k'", 64000, "64k"},
		{"rate = '2.5G'", 2500000000, "2.5G"},
		{"rate = '1.544 Mbit/s'", 1544000, "1.544M"},
		{"rate = '4.1mbit'", 4100000, "4.1M"},
		{"rate = '800 Gb/s'", CONFIG_MAX_RATE, "800G"},
		{"rate = 10_000_001", 10000001, "10.000001M"},
		{"", 0, "none"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *config = site_accept(MKA_SITE, EDITS("#link", cases[i].line));

		assert_int_equal(config->links[0].carrier.rate, cases[i].rate);
		assert_string_equal(rate_text(cases[i].rate).text, cases[i].text);
		config_free(config);
	}
}

TEST(one_socket_is_one_port_however_it_is_spelled)
{
	struct config *config =
		site_accept(MKA_SITE, EDITS(WAN, "udp = '[2001:DB8:0::1]:4789'", "#link", PACKED,
					    SECOND("{ udp = '[2001:db8::1]:4789', vni = 2 }")));

	assert_int_equal(config->port_count, 3);
	assert_string_equal(config->ports[1].name, "udp [2001:db8::1]:4789");
	assert_int_equal(config->links[0].secure.vni, 1);
	assert_memory_equal(config->links[0].mka->eapol_address, "\xff\xff\xff\xff\xff\xff", 6);
	assert_memory_equal(config->links[1].mka->eapol_address, "\x01\x80\xc2\x00\x00\x03", 6);
	config_free(config);
}

TEST(each_bad_setting_gets_one_message)
{
	static const struct {
		const char *words;
		const char *edits[5];
	} cases[] = {
		{"as \"100M\"", {"#link", "rate = ^100"}},
		{"as \"100M\"", {"#link", "rate = ^'100MB/s'"}},
		{"as \"100M\"", {"#link", "rate = ^'100mbps'"}},
		{"as \"100M\"", {"#link", "rate = ^'1e8'"}},
		{"as \"100M\"", {"#link", "rate = ^'1,5M'"}},
		{"as \"100M\"", {"#link", "rate = ^'801G'"}},
		{"as \"100M\"", {"#link", "rate = ^''"}},
		{"as \"100M\"", {"#link", "rate = ^1.5"}},
		{"only on a link with a rate", {"#link", "^express = [4]"}},
		{"from 0 to 7", {"#link", "rate = '1M'\nexpress = [4, ^8]"}},
		{"from 576 to 9216", {"#link", "carrier_mtu = ^575"}},
		{"set encapsulate = true", {"#link", "privacy = ^'pad'"}},
		{"set encapsulate = true", {"#link", "^peer_address = '02:00:00:00:00:0b'"}},
		{"did you mean \"constant\"", {"#link", PACKED "privacy = ^'constnat'"}},
		{"rate, which is not set", {"#link", PACKED "privacy = ^'constant'"}},
		{"remove bypass",
		 {"#link", PACKED "privacy = ^'constant'\nrate = '1M'\nbypass = 'lldp'"}},
		{"protect is false",
		 {"#link", "encapsulate = ^true\nprotect = false\nallow_unprotected = true"}},
		{"has no vlan", {WAN, WAN ", ^vlan_protocol = '802.1ad'"}},
		{"802.1ad", {WAN, WAN ", vlan = 1, vlan_protocol = ^'QinQ'"}},
		{"no udp port", {WAN, WAN ", ^vni = 1"}},
		{"only as the secure port", {"iface = 'lan0'", "^" UDP}},
		{"numeric address", {WAN, "udp = ^'4789'"}},
		{"numeric address", {WAN, UDP ", remote = ^'hub.example:4789'"}},
		{"from 1 to 65535", {WAN, UDP ", remote = ^'192.0.2.1:0'"}},
		{"one host", {WAN, UDP ", remote = ^'239.1.1.1:4789'"}},
		{"one host", {WAN, UDP ", remote = ^'0.0.0.0:4789'"}},
		{"mix IPv4 and IPv6", {WAN, UDP ", remote = ^'[2001:db8::1]:4789'"}},
		{"needs a port number", {"{ " WAN, "^{ udp = '0.0.0.0:0'"}},
		{"from 0 to 16777215", {WAN, UDP ", vni = ^16777216"}},
		{"by vni", {WAN, UDP ", ^vlan = 5"}},
		{"its own vni", {WAN, UDP, SECOND("^{ " UDP ", vni = 1 }")}},
		{"takes every address", {WAN, UDP, SECOND("{ udp = ^'192.0.2.1:4789' }")}},
		{"its own vlan",
		 {WAN, WAN ", vlan = [1, 2]",
		  SECOND("^{ " WAN ", vlan = [1, 2], vlan_protocol = '802.1q' }")}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		site_refuse(MKA_SITE, cases[i].edits, cases[i].words);
}

static void print_change(void *out, const char *link, const char *text)
{
	(void)link;
	fprintf(out, "%s\n", text);
}

TEST(a_reload_tells_each_change)
{
	struct config *before = site_accept(GCM_SITE, EDITS(WAN, UDP));
	struct config *after = site_accept(
		GCM_SITE,
		EDITS(WAN, UDP ", vni = 7, remote = '192.0.2.1:4789'", "#link",
		      PACKED "carrier_mtu = 1492\nprivacy = 'pad'\nrate = '1M'\nexpress = [7, 0]\n"
			     "peer_address = '02-00-00-00-00-0B'"));
	char told[1024];
	FILE *out = fmemopen(told, sizeof(told), "w");

	assert_false(config_needs_restart(before, after, out));
	config_changes(before, after, print_change, out);
	fclose(out);
	assert_string_equal(told, "changed vni from 1 to 7\n"
				  "changed remote from none to 192.0.2.1:4789\n"
				  "changed encapsulate from false to true\n"
				  "changed carrier_mtu from the default to 1492\n"
				  "changed peer_address from the default to 02:00:00:00:00:0b\n"
				  "changed privacy from none to pad\n"
				  "changed rate from none to 1M\n"
				  "changed express from [4, 5, 6, 7] to [0, 7]\n");
	config_free(before);
	config_free(after);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rate_has_many_spellings),
		cmocka_unit_test(one_socket_is_one_port_however_it_is_spelled),
		cmocka_unit_test(each_bad_setting_gets_one_message),
		cmocka_unit_test(a_reload_tells_each_change),
	};

	return cmocka_run_group_tests(tests, site_enter, site_leave);
}
