/* What valid site files mean: defaults, spellings and warnings. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ciphers/cpu.h"
#include "tests/unit/config/site.h"

static const uint8_t key_a[] = {0x9f, 0x1c, 0x4b, 0xe2, 0x7a, 0x05, 0xd3, 0x86,
				0x6e, 0x21, 0xc0, 0xfb, 0x57, 0xa9, 0xd4, 0x38};

/* The linker sends these calls here, so that a test can be another user or on another CPU. */
static uid_t user;
static unsigned int missing_features;

uid_t __wrap_geteuid(void);
unsigned int __wrap_cpu_features(void);
unsigned int __real_cpu_features(void);

uid_t __wrap_geteuid(void)
{
	return user;
}

unsigned int __wrap_cpu_features(void)
{
	return __real_cpu_features() & ~missing_features;
}

TEST(the_defaults_are_the_safe_ones)
{
	struct config *config = site_accept(XPN_SITE, NULL);
	const struct link_config *link = config_find_link(config, "wan");
	const struct macsec_settings *secy = &link->secy;

	assert_string_equal(site_report, "");
	assert_true(secy->protect && secy->encrypt && secy->send_sci && secy->replay);
	assert_false(secy->end_station || secy->scb || secy->window || secy->offset);
	assert_int_equal(secy->validate, MACSEC_VALIDATE_STRICT);
	assert_ptr_equal(secy->kernel, macsec_kernel_at(secy->suite, 0));
	assert_int_equal(secy->sci, 0x02000000000a0001);
	assert_int_equal(link->mtu, 1500);
	assert_int_equal(link->encoding_an, -1);
	assert_int_equal(link->tx.sas[0].pn, 1);
	assert_false(link->bypass_count || link->link_loss_forwarding || link->offload_device);
	assert_true(config->idle_sleep && config->control_is_default);
	assert_false(config->worker_count || config->metrics.family || config->eal_count);
	assert_false(config_inputs_are_files(config));
	assert_null(config_find_link(config, "WAN"));
	config_free(config);

	config = site_accept(MKA_SITE, EDITS("iface = 'wan0'", "pci = '03:00.1'"));
	assert_false(config->idle_sleep);
	assert_string_equal(config->ports[1].name, "pci 0000:03:00.1");
	assert_memory_equal(config->links[0].mka->eapol_address, "\x01\x80\xc2\0\0\x03", 6);
	assert_int_equal(config->links[0].mka->eapol_ethertype, 0x888e);
	assert_int_equal(config->links[0].mka->keys[0].end, INT64_MAX);
	config_free(config);
}

static void expect_folders(const char *state_dir, const char *control)
{
	struct config *config = site_accept(XPN_SITE, NULL);

	assert_string_equal(config->state_dir, state_dir);
	assert_string_equal(config->control, control);
	config_free(config);
}

TEST(other_users_than_root_get_their_xdg_folders)
{
	setenv("HOME", "/home/u", true);
	setenv("XDG_STATE_HOME", "/state", true);
	setenv("XDG_RUNTIME_DIR", "/run/user/7", true);
	expect_folders("/var/lib/macsecd", "/run/macsecd/control.sock");
	user = 7;
	expect_folders("/state/macsecd", "/run/user/7/macsecd/control.sock");
	setenv("XDG_STATE_HOME", "relative", true);
	unsetenv("XDG_RUNTIME_DIR");
	expect_folders("/home/u/.local/state/macsecd", "/home/u/.local/state/macsecd/control.sock");
	user = 0;
}

TEST(every_spelling_means_the_same)
{
	static const char *const cases[][5] = {
		{"#daemon", "\xef\xbb\xbf#"},
		{"\n#link\n", "\r\n#link\r\n", "#end\n", ""},
		{"cipher = 'gcm-aes-xpn-128'", "CIPHER = ' GCM-AES-XPN-128 '"},
		{"#link", "Encrypt = 'ON'\nscb = 'off'\nmtu = '1500'\nvalidate = 'Strict'"},
		{KEY_A, "0X9F1C4BE27A05D3866E21C0FB57A9D438"},
		{KEY_A, " 9f:1c:4b:e2:7a:05:d3:86:6e:21:c0:fb:57:a9:d4:38 "},
		{"02:00:00:00:00:0a/1", "02-00-00-00-00-0A/1"},
		{"02:00:00:00:00:0a/1", "0200.0000.000a/0001"},
		{"02:00:00:00:00:0a/1", "0x02000000000A0001"},
		{"ssci = 1", "ssci = '00000001'"},
		{"ssci = 1", "ssci = '0x1'"},
		{"[[link.tx.sa]]\nan = 0", "[link.tx.sa]"},
		{"key =", "key_file = 'cl\u00e9 1' #"},
		{"key =", "key_file = 'wrapped' #"},
	};

	site_write_key("cl\u00e9 1", "\xef\xbb\xbf  0x" KEY_A " \r\n\r\n");
	site_write_key("wrapped", "9f1c4be2 7a05d386\n6e21c0fb 57a9d438");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *config = site_accept(XPN_SITE, cases[i]);
		const struct link_config *link = &config->links[0];

		if (*site_report || memcmp(link->tx.sas[0].key, key_a, sizeof(key_a)) != 0 ||
		    link->tx.sci != 0x02000000000a0001 || link->tx.sas[0].ssci != 1 ||
		    link->secy.suite != macsec_suite_find("gcm-aes-xpn-128") ||
		    !link->secy.encrypt || link->secy.scb || link->mtu != 1500)
			fail_msg("misread: %s", cases[i][1]);
		config_free(config);
	}
}

TEST(unusual_sites_that_are_sound)
{
	struct config *config = site_accept(GCM_SITE, EDITS("#link", "end_station = true"));

	assert_false(config->links[0].secy.send_sci);
	config_free(config);
	config_free(site_accept(GCM_SITE, EDITS("#link", "scb = true", "0a/1", "0a/0")));
	config_free(site_accept(GCM_SITE, EDITS(KEY_B, KEY_A)));
	config_free(site_accept(XPN_SITE, EDITS(KEY_B, KEY_A)));
	config_free(site_accept(HEAD("gcm-aes-128") TX, NULL));
	config_free(site_accept(HEAD("gcm-aes-128") RX, NULL));
	config_free(site_accept(HEAD("gcm-aes-128") "protect = false\nvalidate = 'null'\n"
						    "allow_unprotected = true",
				NULL));
}

TEST(paths_are_relative_to_the_site_file)
{
	config_free(site_accept(XPN_SITE,
				EDITS("#daemon", "daemon = { state_dir = 's', control = '/c' }",
				      "iface = 'lan0'", "pcap_in = 'i', pcap_out = '/dev/null'",
				      "iface = 'wan0'", "pcap_out = '/dev/null'")));
	assert_int_equal(mkdir("etc", 0700), 0);
	assert_int_equal(rename("site.toml", "etc/site.toml"), 0);

	struct config *config = site_load_path("etc/site.toml");

	assert_string_equal(config->state_dir, "etc/s");
	assert_string_equal(config->control, "/c");
	assert_string_equal(config->ports[0].pcap_in, "etc/i");
	assert_true(config_inputs_are_files(config));
	config_free(config);
}

TEST(links_share_a_port_and_are_numbered_by_name)
{
	struct config *config =
		site_accept(MKA_SITE LINK("'a'", "{ tap = 't' }", "{ pcap_out = './o', vlan = 5 }"),
			    EDITS("iface = 'wan0'", "pcap_out = 'o'", "#link", "mtu = 9000"));

	assert_int_equal(config->port_count, 3);
	assert_int_equal(config->links[0].secure.port, config->links[1].secure.port);
	assert_int_equal(config->ports[config->links[1].secure.port].clear_mtu, 9000);
	assert_int_equal(config->links[0].tx.sci, 2);
	assert_int_equal(config->links[1].secy.sci, 1);
	assert_false(config->links[1].has_sci);
	config_free(config);
}

static void expect_warning(const char *text, const char *const *edits, const char *words)
{
	config_free(site_accept(text, edits));
	site_expect_message(words);
	assert_int_equal(site_fault_count(), 0);
}

TEST(risks_get_a_warning)
{
	expect_warning(GCM_SITE, EDITS("cipher = ", "cipher = ^"), "32-bit PN");
	expect_warning(XPN_SITE, EDITS("'02:00:00:00:00:0b", "^'02:00:00:00:00:0a"), "own sci");
	expect_warning(HEAD("gcm-aes-128") "^[link.tx]\nsci = '0200000000010001'", NULL,
		       "sends nothing");
	site_write("open.key", 0640, KEY_A, strlen(KEY_A));
	expect_warning(XPN_SITE, EDITS("key =", "key_file = ^'open.key' #"), "chmod 600 open.key");

	config_free(site_accept(MKA_SITE, EDITS("cak = ", "cak = ^")));
	assert_string_equal(site_report, "");
	assert_int_equal(chmod("site.toml", 0644), 0);
	config_free(site_load_path("site.toml"));
	site_expect_message("chmod 600 site.toml");
}

TEST(without_aes_ni_chacha20_is_recommended)
{
	missing_features = CPU_AES | CPU_VAES;
	expect_warning(XPN_SITE, EDITS("cipher = ", "cipher = ^"), "chacha20-poly1305");
	site_refuse(MKA_SITE, EDITS("'gcm-aes-128'", "^'aegis-128l'"), "chacha20-poly1305");
	missing_features = 0;
}

/* Never edit the fixture: files like it are in use, and every later build must read them alike. */
TEST(the_first_file_format_still_loads)
{
	struct config *config = site_load_path(FIXTURES "/site/site-0.1.toml");

	if (!config) {
		fail_msg("%s", site_report);
		return;
	}
	assert_int_equal(config->workers[1], 3);
	assert_string_equal(endpoint_text(&config->metrics).text, "[::1]:9469");
	assert_string_equal(config->eal[0], "--log-level=pmd:debug");
	assert_int_equal(config->link_count, 5);
	assert_int_equal(config->port_count, 9);

	const struct link_config *link = config_find_link(config, "static");

	assert_int_equal(link->secure.vlans[1], 7);
	assert_int_equal(link->secy.window, 64);
	assert_memory_equal(link->bypass, ((uint16_t[]){0x88cc, 0x88f7}), 4);
	assert_int_equal(link->offload_min_bytes, 512);
	assert_int_equal(link->encoding_an, 1);
	assert_memory_equal(link->tx.sas[0].key, key_a, sizeof(key_a));
	assert_int_equal(link->tx.sas[1].pn, 0xc000000000000000);
	assert_int_equal(link->rx[0].sci, 0x02000000000b0010);
	assert_int_equal(link->rx[0].sas[0].ssci, 0x7a30c118);
	assert_int_equal(link->rx[0].sas[0].salt[11], 0x67);

	const struct mka_config *mka = config_find_link(config, "agreed")->mka;

	assert_true(mka->priority == 32 && mka->rekey_after == 3600 && mka->delay_protect);
	assert_true(mka->hello_time == 2 && mka->life_time == 6 && !mka->icv_indicator &&
		    !mka->tls);
	assert_int_equal(mka->eapol_ethertype, 0x876f);
	assert_memory_equal(mka->keys[0].ckn, "MACSEC-1", 8);
	assert_int_equal(mka->keys[0].start, 1893456000);
	assert_int_equal(mka->keys[0].end, 1893456000 + 86400);
	assert_true(mka->keys[1].fallback && mka->keys[1].cak_bytes == 32);
	assert_true(config->ports[config_find_link(config, "research")->clear.port].memif_server);
	assert_int_equal(config_find_link(config, "station")->secy.offset, 30);
	assert_int_equal(config_find_link(config, "baseline")->secy.validate, MACSEC_VALIDATE_NULL);
	config_free(config);
}

TEST(the_second_file_format_still_loads)
{
	struct config *config = site_load_path(FIXTURES "/site/site-0.2.toml");

	if (!config) {
		fail_msg("%s", site_report);
		return;
	}
	assert_string_equal(config->user, "nobody");

	const struct link_config *link = config_find_link(config, "branch");
	const struct eap_policy *tls = link->mka->tls;

	assert_true(config->ports[link->clear.port].gro);
	assert_string_equal(config->ports[link->secure.port].name, "udp [::]:4789");
	assert_int_equal(link->secure.vni, 7);
	assert_string_equal(endpoint_text(&link->secure.remote).text, "[2001:db8::7]:4790");
	assert_true(link->carrier.encapsulate);
	assert_int_equal(link->carrier.mtu, 1400);
	assert_memory_equal(link->carrier.peer_address, "\x02\0\0\0\0\x0b", 6);
	assert_int_equal(link->carrier.rate, 1500000);
	assert_int_equal(link->carrier.express, 1 << 5 | 1 << 7);
	assert_int_equal(link->carrier.privacy, PRIVACY_CONSTANT);
	assert_int_equal(link->probe_ms, 100);
	assert_int_equal(link->mka->hello_time, 5);
	assert_int_equal(link->mka->life_time, 20);
	assert_true(link->mka->icv_indicator);
	assert_string_equal(tls->credentials->name.text, "gateway.example");
	assert_string_equal(tls->peer_name.text, "peer.example");
	assert_int_equal(tls->role, EAP_ROLE_SUPPLICANT);
	assert_int_equal(tls->reauthenticate_after, 600);
	assert_int_equal(tls->cak_bytes, 16);
	assert_true(tls->allow_tls_1_2);

	link = config_find_link(config, "provider");
	assert_string_equal(config->ports[link->clear.port].device,
			    "0000:03:00.0,safe-mode-support=1");
	assert_int_equal(config->ports[link->clear.port].descriptors, 4096);
	assert_int_equal(config->ports[link->clear.port].device_port, 1);
	assert_true(link->secure.service_tag);
	assert_string_equal(link->rx[0].name, "Zürich");
	config_free(config);
}

TEST(a_pci_port_is_named_without_its_settings)
{
	struct config *config = site_accept(
		MKA_SITE, EDITS("iface = 'wan0'", "pci = '3:0.1,a=[1:2],b=c', descriptors = 4096"));

	assert_string_equal(config->ports[1].name, "pci 0000:03:00.1");
	assert_string_equal(config->ports[1].device, "0000:03:00.1,a=[1:2],b=c");
	assert_int_equal(config->ports[1].descriptors, 4096);
	assert_false(config->ports[1].has_device_port);
	config_free(config);

	config = site_accept(MKA_SITE, EDITS("iface = 'lan0'", "pci = '3:0.4', device_port = 0",
					     "iface = 'wan0'", "pci = '3:0.4', device_port = 1"));
	assert_string_equal(config->ports[0].name, "pci 0000:03:00.4 port 0");
	assert_string_equal(config->ports[1].name, "pci 0000:03:00.4 port 1");
	assert_true(config->ports[1].has_device_port);
	assert_int_equal(config->ports[1].device_port, 1);
	config_free(config);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pci_port_is_named_without_its_settings),
		cmocka_unit_test(the_defaults_are_the_safe_ones),
		cmocka_unit_test(other_users_than_root_get_their_xdg_folders),
		cmocka_unit_test(every_spelling_means_the_same),
		cmocka_unit_test(unusual_sites_that_are_sound),
		cmocka_unit_test(paths_are_relative_to_the_site_file),
		cmocka_unit_test(links_share_a_port_and_are_numbered_by_name),
		cmocka_unit_test(risks_get_a_warning),
		cmocka_unit_test(without_aes_ni_chacha20_is_recommended),
		cmocka_unit_test(the_first_file_format_still_loads),
		cmocka_unit_test(the_second_file_format_still_loads),
	};

	return cmocka_run_group_tests(tests, site_enter, site_leave);
}
