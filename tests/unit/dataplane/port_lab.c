#include "tests/unit/dataplane/port_lab.h"

#include <ftw.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include <rte_memzone.h>

#include "src/dataplane/eal/eal.h"

static char folder[] = "/tmp/macsecd-ports-XXXXXX";
static bool has_network;

/* Otherwise the kernel would send frames of its own on each new interface. */
static void silence_ipv6(void)
{
	FILE *setting = fopen("/proc/sys/net/ipv6/conf/default/disable_ipv6", "we");

	if (setting) {
		fputs("1", setting);
		fclose(setting);
	}
}

int lab_start(void **state)
{
	static const struct config site = {.state_dir = folder};
	struct fault fault;

	(void)state;
	has_network = unshare(CLONE_NEWNET) == 0;
	if (has_network)
		silence_ipv6();
	if (!mkdtemp(folder) || chdir(folder) != 0 || setenv("RUNTIME_DIRECTORY", folder, 1) != 0)
		return -1;
	if (!eal_start(&site, &fault))
		fail_msg("%s", fault.text);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int lab_stop(void **state)
{
	(void)state;
	eal_stop();
	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void lab_need_network(void)
{
	if (!has_network || EMULATED)
		skip();
}

void lab_ip(const char *words)
{
	char line[128], *rest = line;
	char *arguments[24] = {"ip"};
	int status = -1;
	pid_t child;

	snprintf(line, sizeof(line), "%s", words);
	for (size_t i = 1; rest && i < ARRAY_SIZE(arguments) - 1; i++)
		arguments[i] = strsep(&rest, " ");
	assert_int_equal(posix_spawnp(&child, "ip", NULL, NULL, arguments, environ), 0);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	assert_int_equal(status, 0);
}

struct port_config lab_config(enum port_kind kind, char *device, uint32_t mtu)
{
	return (struct port_config){
		.kind = kind, .name = device, .device = device, .clear_mtu = mtu};
}

struct port *lab_open(struct port_config config)
{
	struct fault fault;
	struct port *port = port_open(&config, &fault);

	if (!port)
		fail_msg("%s", fault.text);
	return port;
}

void lab_expect_refusal(struct port_config config, const char *limit, const char *fix)
{
	struct fault fault;

	assert_null(port_open(&config, &fault));
	if (!strstr(fault.text, config.name) || !strstr(fault.text, limit) ||
	    !strstr(fault.text, fix))
		fail_msg("wanted \"%s\" and \"%s\" in: %s", limit, fix, fault.text);
}

static void count_memzone(const struct rte_memzone *memzone, void *count)
{
	(void)memzone;
	++*(unsigned int *)count;
}

unsigned int lab_memzones(void)
{
	unsigned int count = 0;

	rte_memzone_walk(count_memzone, &count);
	return count;
}
