/* Each bad site file gets one message, in the right place, with no key in it. */
#include <string.h>
#include <unistd.h>

#include "tests/unit/config/site.h"

struct refusal {
	const char *words;
	const char *edits[9];
};

static void refuse_each(const char *site, const struct refusal *cases, size_t count)
{
	for (size_t i = 0; i < count; i++)
		site_refuse(site, cases[i].edits, cases[i].words);
}

TEST(bad_syntax_and_unknown_keys)
{
	static const struct refusal cases[] = {
		{"did you mean \"encrypt\"?", {"#link", "^encrpyt = true"}},
		{"did you mean \"encrypt\"?", {"#link", "^encryption = true"}},
		{"did you mean \"send_sci\"?", {"#link", "^send-sci = true"}},
		{"did you mean \"daemon\"?", {"#daemon", "[^deamon]"}},
		{"move it to [[link]]", {"#end", "^window = 4"}},
		{"\"pn\", \"ssci\" or \"salt\"", {"#end", "^colour = 4"}},
		{"unknown key \"mtu?\"", {"#link", "^\"mtu\\u0000\" = 1400"}},
		{"given twice", {"#link", "MTU = 1400\n^mtu = 1400"}},
		{"must be a table", {"#daemon", "daemon = ^3"}},
		{"write it as { iface", {"{ iface = 'lan0' }", "^'lan0'"}},
		{"write it as [link.tx]", {"[link.tx]", "^[[link.tx]]"}},
		{"double quotes", {"'wan'", "^wan"}},
		{"typographic quotes", {"'wan'", "^\u201cwan\u201d"}},
		{"no-break space", {"name = ", "name =^\u00a0"}},
		{"once", {"#link", "mtu = 1400\nmtu = ^1400"}},
		{"name = value", {"#link", "mtu ^1400"}},
		{"Latin-1", {"'wan'", "'\u00e9t^\xe9'"}},
		{"Latin-1", {"#link", "#^\xc0\xaf"}},
		{"Latin-1", {"#link", "#^\xa9"}},
		{"CR alone", {"#link", "#^\rmtu = 1400"}},
	};

	refuse_each(XPN_SITE, cases, ARRAY_SIZE(cases));
	site_refuse("", NULL, "no [[link]]");
	site_refuse("link = []", NULL, "no [[link]]");
}

TEST(bad_daemon_settings)
{
	static const struct refusal cases[] = {
		{"write it as [2, 3]", {"#daemon", "daemon.workers = ^2"}},
		{"write it as [2, 3]", {"#daemon", "daemon.workers = ^[]"}},
		{"listed twice", {"#daemon", "daemon.workers = [1, 2, ^1]"}},
		{"from 0 to 1023", {"#daemon", "daemon.workers = [^-1]"}},
		{"did you mean \"sleep\"?", {"#daemon", "daemon.idle = ^'slep'"}},
		{"\"poll\" or \"sleep\"", {"#daemon", "daemon.idle = ^true"}},
		{"numeric address", {"#daemon", "daemon.metrics = ^9469"}},
		{"numeric address", {"#daemon", "daemon.metrics = ^'gateway:9469'"}},
		{"numeric address", {"#daemon", "daemon.metrics = ^'127.0.0.1'"}},
		{"numeric address", {"#daemon", "daemon.metrics = ^'127.0.0.1:65536'"}},
		{"numeric address", {"#daemon", "daemon.metrics = ^'::1:9469'"}},
		{"is empty", {"#daemon", "daemon.state_dir = ^' '"}},
		{"only a shell expands", {"#daemon", "daemon.state_dir = ^'~/state'"}},
		{"control character", {"#daemon", "daemon.control = ^\"a\\u0000b\""}},
		{"has no user", {"#daemon", "daemon.user = ^'no-such-user'"}},
		{"must be text", {"#daemon", "daemon.eal = ['-v', ^3]"}},
	};

	refuse_each(XPN_SITE, cases, ARRAY_SIZE(cases));
}

TEST(bad_link_settings)
{
	static const struct refusal cases[] = {
		{"has no name", {"[[link]]", "^[[link]]", "name = 'wan'", ""}},
		{"has no cipher", {"[[link]]", "^[[link]]", "cipher =", "#"}},
		{"has no secure", {"[[link]]", "^[[link]]", "secure =", "#"}},
		{"is taken", {"#end", LINK("^'wan'", "{tap = 'a'}", "{tap = 'b'}")}},
		{"mean \"gcm-aes-128\"?", {"'gcm-aes-128'", "^'gcm-aes128'"}},
		{"mean \"gcm-aes-256\"?", {"'gcm-aes-128'", "^'AES-256-GCM'"}},
		{"mean \"chacha20-poly1305\"?", {"'gcm-aes-128'", "^'chacha20'"}},
		{"macsecctl ciphers", {"'gcm-aes-128'", "^'rot13'"}},
		{"encrypt = false", {"'gcm-aes-128'", "^'siphash-2-4'"}},
		{"allow_weak_cipher", {"'gcm-aes-128'", "^'morus-640'"}},
		{"mean \"openssl\"?", {"#link", "kernel = ^'opensssl'"}},
		{"true or false", {"#link", "encrypt = ^1"}},
		{"true or false", {"#link", "encrypt = ^'maybe'"}},
		{"from 68 to 9000", {"#link", "mtu = ^9001"}},
		{"whole number", {"#link", "mtu = ^1500.0"}},
		{"whole number", {"#link", "mtu = ^'01500'"}},
		{"from 0 to 1048576", {"#link", "window = ^1048577"}},
		{"0, 30 or 50", {"#link", "offset = ^20"}},
		{"encrypt is false", {"#link", "offset = ^30\nencrypt = false"}},
		{"allows no offset", {"#link", "offset = ^30", "aes-128", "aes-xpn-128"}},
		{"allow_unprotected", {"#link", "protect = ^false"}},
		{"allow_unprotected", {"#link", "validate = ^'check'"}},
		{"has no device", {"#link", "offload = ^{ min_bytes = 1 }"}},
		{"only with AES-GCM",
		 {"#link", "^offload.device = 'x'", "gcm-aes-128", "ascon-aead128"}},
		{"is IPv4", {"#link", "bypass = ['lldp', ^0x0800]"}},
		{"is MACsec", {"#link", "bypass = [^'0x88e5']"}},
		{"is VLAN", {"#link", "bypass = [^0x88a8]"}},
		{"from 1536", {"#link", "bypass = [^1500]"}},
		{"mean \"lldp\"?", {"#link", "bypass = [^'ldp']"}},
		{"is EAPOL", {"#link", "bypass = [^'eapol']"}},
		{"is EAPOL", {"#link", "bypass = [^0x876f]", "#mka", "eapol_ethertype = 0x876f"}},
	};

	refuse_each(MKA_SITE, cases, ARRAY_SIZE(cases));
	site_refuse(HEAD("gcm-aes-128"), EDITS("[[link]]", "^[[link]]"), "has no keys");
}

#define CLEAR(port) "{ iface = 'lan0' }", port
#define SECURE(port) "{ iface = 'wan0' }", port

TEST(bad_ports)
{
	static const struct refusal cases[] = {
		{"names no device", {CLEAR("^{ vlan = 3 }")}},
		{"both iface and tap", {CLEAR("{ iface = 'a', ^tap = 'b' }")}},
		{"only a clear iface or tap", {CLEAR("{ xdp = 'a', ^gro = true }")}},
		{"only a clear iface or tap", {SECURE("{ iface = 'a', ^gro = true }")}},
		{"only a memif", {CLEAR("{ iface = 'a', ^role = 'server' }")}},
		{"no comma", {CLEAR("{ memif = ^'a,b' }")}},
		{"PCI address", {CLEAR("{ pci = ^'eth0' }")}},
		{"PCI address", {CLEAR("{ pci = ^'0000:03:00.8' }")}},
		{"PCI address", {CLEAR("{ pci = ^'0000:03:00,a=1' }")}},
		{"follow the comma", {CLEAR("{ pci = ^'3:0.0,' }")}},
		{"with no space", {CLEAR("{ pci = ^'3:0.0, a=1' }")}},
		{"from 64 to 32768", {CLEAR("{ pci = '3:0.0', descriptors = ^32 }")}},
		{"from 64 to 32768", {CLEAR("{ pci = '3:0.0', descriptors = ^65536 }")}},
		{"power of two", {CLEAR("{ pci = '3:0.0', descriptors = ^1000 }")}},
		{"from 0 to 255", {CLEAR("{ pci = '3:0.0', device_port = ^-1 }")}},
		{"only a pci port", {CLEAR("{ iface = 'a', ^descriptors = 1024 }")}},
		{"only a pci port", {CLEAR("{ vdev = 'a', ^device_port = 0 }")}},
		{"other arguments", {CLEAR("{ pci = '3:0.0,a=1' }"), SECURE("^{ pci = '3:0.0' }")}},
		{"give both a device_port",
		 {CLEAR("{ pci = '3:0.0' }"), SECURE("^{ pci = '3:0.0', device_port = 0 }")}},
		{"the same port",
		 {CLEAR("{ pci = '3:0.0', device_port = 1 }"),
		  SECURE("^{ pci = '3:0.0', device_port = 1 }")}},
		{"another way",
		 {SECURE("{ pci = '3:0.0', descriptors = 512 }"), "#end",
		  LINK("'b'", "{tap = 'b'}", "^{pci = '3:0.0', vlan = 2}")}},
		{"at most 15 bytes", {CLEAR("{ xdp = ^'sixteen-letters!' }")}},
		{"no space", {CLEAR("{ tap = ^'a,mac=fixed' }")}},
		{"from 1 to 4094", {CLEAR("{ iface = 'a', vlan = ^4095 }")}},
		{"limit is 2", {CLEAR("{ iface = 'a', vlan = [1, 2, ^3] }")}},
		{"the same port", {SECURE("^{ iface = 'lan0', vlan = 2 }")}},
		{"the same port", {SECURE("^{ xdp = 'lan0' }")}},
		{"the same port",
		 {CLEAR("{ pci = '0000:0a:00.1' }"), SECURE("^{ pci = 'A:0.1' }")}},
		{"is secure at line 5", {"#end", LINK("'b'", "^{iface = 'wan0'}", "{tap = 'b'}")}},
		{"its own vlan", {"#end", LINK("'b'", "{tap = 'b'}", "^{iface = 'wan0'}")}},
		{"its own vlan",
		 {SECURE("{ iface = 'wan0', vlan = 7 }"), "#end",
		  LINK("'b'", "{tap = 'b'}", "^{iface = 'wan0', vlan = [7]}")}},
		{"another way", {"#end", LINK("'b'", "{tap = 'b'}", "^{xdp = 'wan0', vlan = 2}")}},
		{"another way",
		 {CLEAR("{ vdev = 'net_null0' }"), "#end",
		  LINK("'b'", "^{vdev = 'net_null0,size=9', vlan = 2}", "{tap = 'b'}")}},
	};

	refuse_each(XPN_SITE, cases, ARRAY_SIZE(cases));
}

TEST(an_output_destroys_no_other_file)
{
	static const struct refusal cases[] = {
		{"the pcap_in", {CLEAR("{ pcap_in = 'in', pcap_out = ^'./in' }")}},
		{"the pcap_in", {CLEAR("{ pcap_out = ^'hard' }"), SECURE("{ pcap_in = 'in' }")}},
		{"the pcap_out",
		 {CLEAR("{ pcap_in = 'in', pcap_out = 'new' }"), SECURE("{ pcap_out = ^'soft' }")}},
		{"the site file", {CLEAR("{ pcap_out = ^'site.toml' }")}},
		{"the key_file",
		 {CLEAR("{ pcap_out = ^'in' }"), "key = '" KEY_A, "key_file = 'in"}},
	};

	site_write_key("in", KEY_A);
	assert_int_equal(link("in", "hard"), 0);
	assert_int_equal(symlink("new", "soft"), 0);
	refuse_each(XPN_SITE, cases, ARRAY_SIZE(cases));
}

#define TX_SCI "'02:00:00:00:00:0a/1'"
#define TX_KEY "'" KEY_A "'"
#define RX_KEY "'" KEY_B "'"

TEST(bad_channels)
{
	static const struct refusal cases[] = {
		{"has no sci", {"[link.tx]\nsci", "^[link.tx]\n#"}},
		{"not an SCI", {TX_SCI, "^'02:00:00:00:00:0a'"}},
		{"not an SCI", {TX_SCI, "^'02:00:00:00:00:0a/65536'"}},
		{"not an SCI", {TX_SCI, "^'0200.0000.000a/0010'"}},
		{"not an SCI", {TX_SCI, "^1000000000010001"}},
		{"also at line", {"#end", "[[link.rx]]\nsci = ^'02000000000b0001'"}},
		{"from 0 to 3", {"an = 0", "an = ^4"}},
		{"is taken", {"#tx", "[[link.tx.sa]]\nan = ^0\nkey = " RX_KEY}},
		{"from 1 to 4294967295", {"#tx", "pn = ^0"}},
		{"from 1 to 4294967295", {"#tx", "pn = ^0x100000000"}},
		{"no transmit SA has an = 2", {"[link.tx]", "[link.tx]\nencoding_an = ^2"}},
		{"has no ssci or salt", {"#tx", "^ssci = 1"}},
		{"excludes", {"#link", "send_sci = ^true\nend_station = true"}},
		{"end the sci with /1",
		 {"#link", "end_station = true", TX_SCI, "^'02000000000a0002'"}},
		{"end the sci with /0", {"#link", "scb = true", TX_SCI, "^" TX_SCI}},
		{"several peers",
		 {"#link", "send_sci = ^false", "#end", "[[link.rx]]\nsci = '02000000000c0001'"}},
	};
	static const struct refusal xpn_cases[] = {
		{"has no salt", {"[[link.tx.sa]]", "^[[link.tx.sa]]", SALT, ""}},
		{"has no ssci", {"[[link.tx.sa]]", "^[[link.tx.sa]]", "ssci = 1", ""}},
		{"give it 24", {SALT, "salt = ^'0001'\n"}},
		{"ambiguous", {"ssci = 1", "ssci = ^'10'"}},
		{"whole number", {"#tx", "pn = ^'18446744073709551616'"}},
		{"double quotes", {"#tx", "pn = 0xc000000000000000^"}},
	};

	refuse_each(GCM_SITE, cases, ARRAY_SIZE(cases));
	refuse_each(XPN_SITE, xpn_cases, ARRAY_SIZE(xpn_cases));
}

TEST(no_nonce_can_repeat)
{
	static const struct refusal cases[] = {
		{"same ssci", {RX_KEY, "^" TX_KEY, "ssci = 2", "ssci = 1"}},
		{"another salt", {RX_KEY, "^" TX_KEY, "0a0b'\n#end", "0a0c'"}},
		{"same channel",
		 {"#tx", "[[link.tx.sa]]\nan = 1\nssci = 3\n" SALT "key = ^" TX_KEY}},
		{"same channel",
		 {"#end", "[[link.rx.sa]]\nan = 2\nssci = 3\n" SALT "key = ^" RX_KEY}},
		{"same ssci",
		 {"#end", "[[link.rx]]\nsci = '02000000000c0001'\n[[link.rx.sa]]\nssci = 2\n" SALT
			  "key = ^" RX_KEY}},
		{"another link",
		 {"#end", LINK("'b'", "{tap = 'a'}", "{tap = 'b'}"),
		  "'ffeeddccbbaa99887766554433221100'", "^" RX_KEY}},
	};

	refuse_each(XPN_SITE, cases, ARRAY_SIZE(cases));
	site_refuse(GCM_SITE, EDITS(RX_KEY, "^" TX_KEY, "0b/1", "0a/1"), "same sci");
	site_refuse(
		MKA_SITE LINK("'b'", "{tap = 'a'}", "{tap = 'b'}") "tx.sci = ^'02000000000a0001'\n",
		EDITS("'ffeeddccbbaa99887766554433221100'", (TX_KEY), "[link.mka]",
		      "tx.sci = '02000000000a0001'\n[link.mka]"),
		"in a link with the same CAK");
	site_write_key("same.key", "0X9F1C4BE27A05D3866E21C0FB57A9D438\r\n");
	site_refuse(XPN_SITE,
		    EDITS(("key = " RX_KEY), "key_file = ^'same.key'", "ssci = 2", "ssci = 1"),
		    "same ssci");
}

TEST(bad_key_agreement)
{
	static const struct refusal cases[] = {
		{"from 0 to 255", {"#mka", "priority = ^256"}},
		{"true or false", {"#mka", "icv_indicator = ^1"}},
		{"replay = true", {"#mka", "delay_protect = ^true", "#link", "replay = false"}},
		{"give it 12", {"#mka", "eapol_address = ^'ff:ff'"}},
		{"is IPv6", {"#mka", "eapol_ethertype = ^0x86dd"}},
		{"even number", {"'01'", "^'012'"}},
		{"double quotes", {"'01'", "^1234"}},
		{"equals the CAK", {"'01'", "^" TX_KEY}},
		{"needs 32 or 64", {TX_KEY, "^'0011'"}},
		{"with an offset", {"#end", "start = ^2030-01-01T00:00:00"}},
		{"ends before",
		 {"#end", "start = 2030-01-01T00:00:00Z\nend = ^2030-01-01T01:00:00+01:00"}},
		{"also at line", {"#end", "[[link.mka.key]]\nckn = ^'01'\ncak = " RX_KEY}},
		{"already the fallback",
		 {"#end", "fallback = true\n[[link.mka.key]]\nckn = '02'\nfallback = ^true\ncak "
			  "= " RX_KEY}},
		{"static keys", {"#end", "[[link.^rx]]"}},
		{"static keys", {"#end", "[[link.tx.^sa]]"}},
		{"station's address", {"[[link]]", "^[[link]]", "#link", "end_station = true"}},
	};

	refuse_each(MKA_SITE, cases, ARRAY_SIZE(cases));
	site_refuse(HEAD("gcm-aes-128") "^[link.mka]", NULL, "has no CAK");
}

TEST(bad_keys)
{
	static const struct refusal cases[] = {
		{"needs 32 (16 bytes)", {TX_KEY, "^'" KEY_A KEY_B "'"}},
		{"has 33 hex digits", {TX_KEY, "^'" KEY_A "0'"}},
		{"no hex digit", {TX_KEY, "^'" KEY_A "g'"}},
		{"inside a byte", {TX_KEY, "^'0:" KEY_A "'"}},
		{"remove one", {"#tx", "^key_file = 'k'"}},
		{"has no key_file", {"[[link.tx.sa]]", "^[[link.tx.sa]]", "key =", "#"}},
		{"No such file", {"key =", "key_file = ^'absent' #"}},
		{"a directory", {"key =", "key_file = ^'.' #"}},
		{"regular file", {"key =", "key_file = ^'/dev/zero' #"}},
	};
	static const struct {
		const char *words;
		const char *content;
		size_t bytes;
	} files[] = {
		{"has 0 hex digits", "", 0},
		{"UTF-16",
		 "\xff\xfe"
		 "9\0f\0",
		 6},
		{"UTF-16",
		 "\0"
		 "9\0f",
		 4},
		{"raw bytes", "\x9f\x1c\x4b\xe2", 4},
		{"more than one key", KEY_A "\n" KEY_B, 65},
		{"no hex digit", "key=" KEY_A, 36},
	};

	refuse_each(GCM_SITE, cases, ARRAY_SIZE(cases));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		site_write("k", 0600, files[i].content, files[i].bytes);
		site_refuse(GCM_SITE, EDITS("key =", "key_file = ^'k' #"), files[i].words);
	}
}

/* site_load() fails the test if the report shows any of the key. */
TEST(a_key_in_the_wrong_place_is_never_shown)
{
	static const char *const spellings[] = {
		KEY_A,
		"0x" KEY_A,
		"'" KEY_A "'",
		"'0x" KEY_A "'",
		"'" KEY_A,
		"'" KEY_A ".key'",
		"'keys/" KEY_A "'",
		"'9f1c4be27a05d38G6e21c0fb57a9d438'",
		"['" KEY_A "']",
		"'9f1c4be2 7a05d386 6e21c0fb 57a9d438 !'",
	};
	static const char *const places[][2] = {
		{"key =", "key_file = @ #"},
		{"key =", "key = @ @ #"},
		{"cipher =", "cipher = @ #"},
		{"#link", "kernel = @"},
		{"#link", "validate = @"},
		{"#link", "bypass = [@]"},
		{"#link", "@ = 1"},
		{"#link", "@ = 1\n@ = 2"},
		{"#link", "@"},
		{"#link", "[@]"},
		{"#link", "[@]\n[@]"},
		{"#tx", "pn = @"},
		{"sci =", "sci = @ #"},
		{"iface = 'lan0'", "pci = @"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(spellings); j++) {
			bool twice = strchr(places[i][1], '@') != strrchr(places[i][1], '@');

			assert_null(site_load(XPN_SITE,
					      EDITS(places[i][0], places[i][1], "@", spellings[j],
						    twice ? "@" : NULL, spellings[j])));
		}
	}
	site_refuse(XPN_SITE, EDITS("'wan'", "^" TX_KEY), "looks like a key");
	site_refuse(XPN_SITE, EDITS("key =", "key_file = ^'nxxL4noF04ZuIcD7V6nUOA==' #"), "hidden");
}

TEST(every_fault_is_reported_in_order)
{
	assert_null(site_load(XPN_SITE, EDITS("#daemon", "daemon.idle = 3", "'wan'", "wan", "#link",
					      "mtu = 1", (TX_KEY), KEY_A, "an = 1", "an = 9")));
	assert_int_equal(site_fault_count(), 5);

	const char *at = site_report;

	for (const char *const *line = EDITS(":1:", ":3:", ":7:", ":12:", ":19:"); *line; line++)
		assert_non_null(at = strstr(at, *line));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_syntax_and_unknown_keys),
		cmocka_unit_test(bad_daemon_settings),
		cmocka_unit_test(bad_link_settings),
		cmocka_unit_test(bad_ports),
		cmocka_unit_test(an_output_destroys_no_other_file),
		cmocka_unit_test(bad_channels),
		cmocka_unit_test(no_nonce_can_repeat),
		cmocka_unit_test(bad_key_agreement),
		cmocka_unit_test(bad_keys),
		cmocka_unit_test(a_key_in_the_wrong_place_is_never_shown),
		cmocka_unit_test(every_fault_is_reported_in_order),
	};

	return cmocka_run_group_tests(tests, site_enter, site_leave);
}
