/* A site at each limit loads, one past it is refused, and a lack of memory is survived. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/config/site.h"

/* The linker sends calloc() here. Once this has counted down to 0, one call fails. */
static long callocs_left = -1;

void *__wrap_calloc(size_t count, size_t size);
void *__real_calloc(size_t count, size_t size);

void *__wrap_calloc(size_t count, size_t size)
{
	return callocs_left-- == 0 ? NULL : __real_calloc(count, size);
}

static struct config *load_repeated(const char *head, void (*print)(FILE *, size_t), size_t count)
{
	char *text;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	fputs(head, out);
	for (size_t i = 0; i < count; i++)
		print(out, i);
	fclose(out);

	struct config *config = site_load(text, NULL);

	free(text);
	return config;
}

static void expect_limit(const char *head, void (*print)(FILE *, size_t), size_t limit,
			 const char *words)
{
	struct config *config = load_repeated(head, print, limit);

	if (!config)
		fail_msg("%s", site_report);
	config_free(config);
	assert_null(load_repeated(head, print, limit + 1));
	assert_non_null(strstr(site_report, words));
}

static void print_peer(FILE *out, size_t i)
{
	fprintf(out, "[[link.rx]]\nsci = '%016zx'\n[[link.rx.sa]]\nkey = '%032zx'\n", i, i);
}

static void print_link(FILE *out, size_t i)
{
	fprintf(out,
		"[[link]]\nname = 'l%zu'\nclear.tap = 't%zu'\nsecure = { iface = 'w', vlan = [%zu, "
		"%zu] }\n"
		"cipher = 'gcm-aes-128'\nmka.key = { ckn = '01', cak = '%032zx' }\n",
		i, i, i / 100 + 1, i % 100 + 1, i);
}

static void print_cak(FILE *out, size_t i)
{
	fprintf(out, "[[link.mka.key]]\nckn = '%02zx'\ncak = '%032zx'\n", i, i);
}

static const char *filler;

static void print_filler(FILE *out, size_t i)
{
	(void)i;
	fputs(filler, out);
}

static void print_unknown_key(FILE *out, size_t i)
{
	fprintf(out, "k%zu = 1\n", i);
}

TEST(each_limit_is_exact)
{
	expect_limit(HEAD("gcm-aes-128"), print_peer, CONFIG_MAX_RX_SCS,
		     "rx has 16385 entries, and the limit is 16384");
	expect_limit("", print_link, CONFIG_MAX_LINKS,
		     "link has 4097 entries, and the limit is 4096");
	expect_limit(HEAD("gcm-aes-128"), print_cak, CONFIG_MAX_CAKS,
		     "key has 65 entries, and the limit is 64");
	filler = " ";
	expect_limit(XPN_SITE, print_filler, CONFIG_MAX_LINE_BYTES, "limit of 8192 bytes");
	filler = "\n";
	expect_limit(HEAD("gcm-aes-128") TX, print_filler, CONFIG_MAX_LINES - 12,
		     "limit of 500000 lines");
	filler = "#,,,,,,,,,,\n";
	expect_limit(XPN_SITE, print_filler, 50000, "limit of 500000 commas");
}

static void print_number(FILE *out, size_t i)
{
	fprintf(out, "%zu,", i + 1);
}

static void print_ethertype(FILE *out, size_t i)
{
	fprintf(out, "%zu,", 0xa000 + i);
}

static void print_word(FILE *out, size_t i)
{
	fprintf(out, "'-%zu',", i);
}

static void print_letter(FILE *out, size_t i)
{
	fputc(i % 2 ? 'x' : 'y', out);
}

static void print_byte(FILE *out, size_t i)
{
	fprintf(out, "%02zx", i);
}

TEST(each_limit_on_a_value_is_exact)
{
	static const struct {
		const char *site, *old, *before, *after;
		void (*print)(FILE *, size_t);
		size_t limit;
		const char *words;
	} cases[] = {
		{MKA_SITE, "#daemon", "daemon.workers = [", "]", print_number, CONFIG_MAX_WORKERS,
		 "workers has 65 entries, and the limit is 64"},
		{MKA_SITE, "#daemon", "daemon.eal = [", "]", print_word, CONFIG_MAX_EAL_ARGUMENTS,
		 "eal has 65 entries, and the limit is 64"},
		{MKA_SITE, "#link", "bypass = [", "]", print_ethertype, CONFIG_MAX_BYPASS,
		 "bypass has 17 entries, and the limit is 16"},
		{MKA_SITE, "'lan0'", "'lan0', vlan = [", "]", print_number, CONFIG_MAX_VLANS,
		 "vlan has 3 entries, and the limit is 2"},
		{MKA_SITE, "'wan'", "'", "'", print_letter, CONFIG_MAX_NAME_BYTES,
		 "name is longer than 128 bytes"},
		{XPN_SITE, "[[link.rx]]", "[[link.rx]]\nname = '", "'", print_letter,
		 CONFIG_MAX_NAME_BYTES, "name is longer than 128 bytes"},
		{MKA_SITE, "'01'", "'", "'", print_byte, CONFIG_MAX_CKN_BYTES,
		 "ckn has 66 hex digits; give it an even number from 2 to 64"},
		{MKA_SITE, KEY_A, "", "", print_byte, CONFIG_MAX_CAK_BYTES, "a CAK needs 32 or 64"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (size_t count = cases[i].limit; count <= cases[i].limit + 1; count++) {
			char text[1024];
			FILE *out = fmemopen(text, sizeof(text), "w");

			fputs(cases[i].before, out);
			for (size_t j = 0; j < count; j++)
				cases[i].print(out, j);
			fputs(cases[i].after, out);
			fclose(out);

			struct config *config = site_load(cases[i].site, EDITS(cases[i].old, text));

			if (count == cases[i].limit
				    ? !config
				    : config || !strstr(site_report, cases[i].words))
				fail_msg("%s, with %zu: %s", cases[i].words, count, site_report);
			config_free(config);
		}
	}
}

#define WAN "iface = 'wan0'"

/* The new text has an @ where the value goes. */
TEST(each_bound_of_a_number_is_exact)
{
	static const struct {
		const char *old, *new, *inside, *outside, *words;
	} cases[] = {
		{"#daemon", "daemon.workers = [@]", "1023", "^1024", "from 0 to 1023"},
		{"#daemon", "daemon.metrics = @", "'[::1]:1'", "^'[::1]:0'", "from 1 to 65535"},
		{"#link", "mtu = @", "68", "^67", "from 68 to 9000"},
		{"#link", "mtu = @", "9000", "^9001", "from 68 to 9000"},
		{"#link", "window = @", "1048576", "^1048577", "from 0 to 1048576"},
		{"#link", "carrier_mtu = @", "576", "^575", "from 576 to 9216"},
		{"#link", "carrier_mtu = @", "9216", "^9217", "from 576 to 9216"},
		{"#link", "rate = @", "64000", "^63999", "from \"64k\""},
		{"#link", "rate = @", "800000000000", "^800000000001", "to \"800G\""},
		{"#link", "rate = '1M'\nexpress = [@]", "0", "^-1", "from 0 to 7"},
		{"#link", "rate = '1M'\nexpress = [@]", "7", "^8", "from 0 to 7"},
		{"#link", "probe_ms = @", "10", "^9", "10, 100 or 1000"},
		{"#link", "probe_ms = @", "10", "^-1", "10, 100 or 1000"},
		{"#link", "probe_ms = @", "100", "^101", "10, 100 or 1000"},
		{"#link", "probe_ms = @", "1000", "^1001", "10, 100 or 1000"},
		{"#link", "probe_ms = @", "10\nrate = '2M'", "^10\nrate = 1999999", "2M or more"},
		{"#link", "probe_ms = @", "100\nrate = '200k'", "^100\nrate = 199999", "200k or"},
		{"#link", "encapsulate = true\npeer_address = @", "'020000000001'", "^'0200000001'",
		 "give it 12"},
		{"#link", "encapsulate = true\npeer_address = @", "'020000000001'",
		 "^'02000000000001'", "give it 12"},
		{WAN, WAN ", vlan = @", "1", "^0", "from 1 to 4094"},
		{WAN, WAN ", vlan = @", "4094", "^4095", "from 1 to 4094"},
		{WAN, "udp = '0.0.0.0:4789', vni = @", "0", "^-1", "from 0 to 16777215"},
		{WAN, "udp = '0.0.0.0:4789', vni = @", "16777215", "^16777216", "to 16777215"},
		{WAN, "udp = @", "'[::]:65535'", "^'[::]:65536'", "from 0 to 65535"},
		{WAN, "udp = '[::]:0', remote = @", "'[::1]:1'", "^'[::1]:0'", "from 1 to 65535"},
		{WAN, "udp = '[::]:0', remote = @", "'[::1]:65535'", "^'[::1]:65536'", "to 65535"},
		{WAN, "pci = '3:0.0', descriptors = @", "64", "^63", "from 64 to 32768"},
		{WAN, "pci = '3:0.0', descriptors = @", "32768", "^32769", "from 64 to 32768"},
		{WAN, "pci = '3:0.0', device_port = @", "255", "^256", "from 0 to 255"},
		{"#mka", "priority = @", "255", "^256", "from 0 to 255"},
		{"#mka", "hello_time = @", "1", "^0", "from 1 to 30"},
		{"#mka", "hello_time = @", "30", "^31", "from 1 to 30"},
		{"#mka", "hello_time = 1\nlife_time = @", "3", "^2", "from 3 to 120"},
		{"#mka", "hello_time = 30\nlife_time = @", "90", "^89", "write 90 or more"},
		{"#mka", "life_time = @", "6", "^5", "write 6 or more"},
		{"#mka", "life_time = @", "120", "^121", "from 3 to 120"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *old = cases[i].old, *new = cases[i].new;

		config_free(site_accept(MKA_SITE, EDITS(old, new, "@", cases[i].inside)));
		site_refuse(MKA_SITE, EDITS(old, new, "@", cases[i].outside), cases[i].words);
	}
}

TEST(probes_limit_the_peers)
{
	expect_limit(HEAD("gcm-aes-128") "probe_ms = 1000\n", print_peer, CONFIG_MAX_PROBED_PEERS,
		     "at most 32");
}

TEST(a_key_file_has_a_limit)
{
	char text[CONFIG_MAX_KEY_FILE_BYTES + 2];

	snprintf(text, sizeof(text), "%-*s", CONFIG_MAX_KEY_FILE_BYTES + 1, KEY_A);
	site_write("k", 0600, text, CONFIG_MAX_KEY_FILE_BYTES);
	config_free(site_accept(MKA_SITE, EDITS("cak =", "cak_file = 'k' #")));
	site_write("k", 0600, text, CONFIG_MAX_KEY_FILE_BYTES + 1);
	site_refuse(MKA_SITE, EDITS("cak =", "cak_file = ^'k' #"),
		    "cak_file k is larger than the limit of 4096 bytes");
}

TEST(files_that_are_no_site_files)
{
	site_write("huge", 0600, "", 0);
	assert_int_equal(truncate("huge", CONFIG_MAX_FILE_BYTES + 1), 0);
	assert_null(site_load_path("huge"));
	assert_non_null(strstr(site_report, "larger than the limit of 16777216 bytes"));

	assert_int_equal(truncate("huge", 100), 0);
	assert_null(site_load_path("huge"));
	assert_non_null(strstr(site_report, "binary"));

	filler = "a.";
	assert_null(load_repeated("[", print_filler, 4000));
	assert_non_null(strstr(site_report, "dots"));

	assert_null(load_repeated(XPN_SITE, print_unknown_key, 1000));
	assert_int_equal(site_fault_count(), 201);
	assert_non_null(strstr(site_report, "800 more faults"));
}

TEST(any_allocation_may_fail)
{
	struct config *config = site_accept(XPN_SITE, NULL);
	long attempt = 0;

	config_free(config);
	do {
		callocs_left = attempt++;
		config = site_load_path("site.toml");
		assert_true(config ? callocs_left >= 0
				   : !!strstr(site_report, "not enough memory"));
	} while (!config);
	callocs_left = -1;
	assert_true(attempt > 50);
	config_free(config);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_limit_is_exact),
		cmocka_unit_test(each_limit_on_a_value_is_exact),
		cmocka_unit_test(each_bound_of_a_number_is_exact),
		cmocka_unit_test(probes_limit_the_peers),
		cmocka_unit_test(a_key_file_has_a_limit),
		cmocka_unit_test(files_that_are_no_site_files),
		cmocka_unit_test(any_allocation_may_fail),
	};

	return cmocka_run_group_tests(tests, site_enter, site_leave);
}
