/* The words that EAL is given. It never starts here, so no device is probed. */
#include <string.h>

#include <rte_eal.h>

#include "src/dataplane/eal/eal.h"
#include "src/dataplane/port/pci.h"
#include "tests/unit/unit.h"

#define UNBOUND "0000:3d:00.0"

static char given[4096];

typeof(rte_eal_init) __wrap_rte_eal_init;
typeof(pci_check_driver) __wrap_pci_check_driver;
typeof(pci_check_hugepages) __wrap_pci_check_hugepages;

int __wrap_rte_eal_init(int count, char **words)
{
	size_t length = 0;

	for (int i = 0; i < count; i++)
		length += snprintf(given + length, sizeof(given) - length, "%s ", words[i]);
	return -1;
}

bool __wrap_pci_check_driver(const struct pci_name *name, struct fault *fault)
{
	return strcmp(name->text, UNBOUND) != 0 || fault_set(fault, "not bound");
}

bool __wrap_pci_check_hugepages(size_t bytes, struct fault *fault)
{
	(void)bytes, (void)fault;
	return true;
}

struct site {
	char *pci, *offload, *eal[6];
};

static struct fault start(struct site site)
{
	struct port_config port = {.kind = site.pci ? PORT_PCI : PORT_IFACE, .device = site.pci};
	struct link_config link = {.offload_device = site.offload};
	struct config config = {
		.port_count = 1, .ports = &port, .link_count = 1, .links = &link, .eal = site.eal};
	struct fault fault;

	while (site.eal[config.eal_count])
		config.eal_count++;
	given[0] = '\0';
	assert_false(eal_start(&config, &fault));
	return fault;
}

static unsigned int times_given(const char *words)
{
	unsigned int count = 0;

	for (const char *at = given; (at = strstr(at, words)); at++)
		count++;
	return count;
}

TEST(each_option_and_device_is_given_once)
{
	static const struct {
		struct site site;
		const char *once[5];
	} cases[] = {
		{{0}, {" --no-pci ", " --no-huge ", " --no-shconf ", " -m "}},
		{{.eal = {"--no-pci", "--no-huge", "--no-shconf", "-m512"}},
		 {" --no-pci ", " --no-huge ", " --no-shconf ", " -m"}},
		{{.eal = {"--memory-size=512"}}, {"-m"}},
		{{.pci = "0000:03:00.0,a=1"}, {" --allow=0000:03:00.0,a=1 ", " --in-memory "}},
		{{.pci = "0000:03:00.0", .eal = {"--in-memory"}}, {" --in-memory "}},
		{{.pci = "0000:03:00.0,a=1", .offload = "03:00.0"}, {"03:00.0", ",a=1"}},
		{{.offload = "0000:3d:01.0,b=2"}, {" --allow=0000:3d:01.0,b=2 "}},
		{{.pci = "0000:03:00.0", .eal = {"-a", "03:00.0,a=1"}}, {"03:00.0"}},
		{{.pci = "0000:03:00.0", .eal = {"-a03:00.0,a=1"}}, {"03:00.0"}},
		{{.pci = "0000:03:00.0", .eal = {"--allow", "03:00.0,a=1"}}, {"03:00.0"}},
		{{.pci = "0000:03:00.0", .eal = {"--allow=03:00.0,a=1"}}, {"03:00.0"}},
		{{.pci = "0000:03:00.0", .eal = {"--allow=03:00.1"}}, {"03:00.0", "03:00.1"}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		start(cases[i].site);
		for (const char *const *words = cases[i].once; *words; words++)
			if (times_given(*words) != 1)
				fail_msg("wanted \"%s\" once in: %s", *words, given);
		/* Or EAL would take every device that it can. */
		assert_int_equal(times_given("--no-pci"),
				 !cases[i].site.pci && !cases[i].site.offload);
	}
}

TEST(arguments_in_two_places_are_refused)
{
	const struct fault fault =
		start((struct site){.pci = "0000:03:00.0,a=1", .eal = {"-a03:00.0"}});

	assert_non_null(strstr(fault.text, "remove it from eal"));
	assert_string_equal(given, "");
}

TEST(an_unbound_crypto_device_gets_the_advice_for_qat)
{
	assert_non_null(
		strstr(start((struct site){.offload = UNBOUND}).text, "disable_denylist=1"));
	assert_string_equal(start((struct site){.pci = UNBOUND}).text, "not bound");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_option_and_device_is_given_once),
		cmocka_unit_test(arguments_in_two_places_are_refused),
		cmocka_unit_test(an_unbound_crypto_device_gets_the_advice_for_qat),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
