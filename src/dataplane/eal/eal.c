#include "src/dataplane/eal/eal.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>

#include "src/common/array.h"
#include "src/common/log.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pci.h"
#include "src/dataplane/port/pci_port.h"
#include "src/dataplane/port/pool.h"

enum {
	/* Beyond the pools: queues, rings and drivers. Unused, ordinary pages cost nothing. */
	SPARE_HUGE_BYTES = 32 << 20,
	SPARE_BYTES = 256 << 20,
	SPARE_BYTES_PER_LINK = 256 << 10,
};

/* EAL may keep pointers into these, so they last until it stops. */
static struct {
	char **words;
	int count;
	bool incomplete;
} arguments;

static bool started;

__attribute__((format(printf, 1, 2))) static void add_argument(const char *format, ...)
{
	char **words = reallocarray((void *)arguments.words, arguments.count + 1, sizeof(*words));
	va_list values;

	if (words)
		arguments.words = words;
	va_start(values, format);
	if (words && vasprintf(&words[arguments.count], format, values) >= 0)
		arguments.count++;
	else
		arguments.incomplete = true;
	va_end(values);
}

static bool site_passes(const struct config *config, const char *option)
{
	for (size_t i = 0; i < config->eal_count; i++)
		if (strncmp(config->eal[i], option, strlen(option)) == 0)
			return true;
	return false;
}

/* DPDK 25.11 exits on an option that is given twice. */
static void add_flag(const struct config *config, const char *flag)
{
	if (!site_passes(config, flag))
		add_argument("%s", flag);
}

/* Whether EAL's @p words put the device on the allow-list, in any spelling of the option. */
static bool allows(char *const *words, size_t count, const struct pci_name *device)
{
	for (size_t i = 0; i < count; i++) {
		const char *value = "";
		struct pci_name name;

		if (strcmp(words[i], "-a") == 0 || strcmp(words[i], "--allow") == 0)
			value = i + 1 < count ? words[i + 1] : "";
		else if (strncmp(words[i], "--allow=", strlen("--allow=")) == 0)
			value = words[i] + strlen("--allow=");
		else if (strncmp(words[i], "-a", strlen("-a")) == 0)
			value = words[i] + strlen("-a");
		if (pci_name(value, &name) && strcmp(name.text, device->text) == 0)
			return true;
	}
	return false;
}

/* Only the first entry for an address counts, so a second must not hide its arguments. */
static bool allow(const struct config *config, const char *device, const struct pci_name *name,
		  struct fault *fault)
{
	if (allows(config->eal, config->eal_count, name))
		return !strchr(device, ',') ||
		       fault_set(fault,
				 "PCI device %s has arguments, and eal in [daemon] names it too; "
				 "remove it from eal",
				 name->text);
	if (!allows(arguments.words, arguments.count, name))
		add_argument("--allow=%s", device);
	return true;
}

static bool check_crypto_driver(const struct pci_name *name, struct fault *fault)
{
	struct fault why;

	return pci_check_driver(name, &why) ||
	       fault_set(fault,
			 "%s (for Intel QAT, name a virtual function, and load vfio-pci with "
			 "disable_denylist=1)",
			 why.text);
}

/* With neither an allow-list nor --no-pci, EAL would take every device that it can. */
static bool add_devices(const struct config *config, bool *any_pci, struct fault *fault)
{
	struct pci_name name;

	for (size_t i = 0; i < config->port_count; i++) {
		const char *device = config->ports[i].device;

		if (config->ports[i].kind != PORT_PCI || !pci_name(device, &name))
			continue;
		if (!pci_check_driver(&name, fault) || !allow(config, device, &name, fault))
			return false;
		*any_pci = true;
	}
	for (size_t i = 0; i < config->link_count; i++) {
		const char *device = config->links[i].offload_device;

		if (!device || !pci_name(device, &name))
			continue;
		if (!check_crypto_driver(&name, fault) || !allow(config, device, &name, fault))
			return false;
		*any_pci = true;
	}
	if (!*any_pci)
		add_flag(config, "--no-pci");
	return true;
}

/* Either way no file is shared, so any number of daemons can run. */
static bool add_memory(const struct config *config, bool any_pci, struct fault *fault)
{
	bool asked_for_huge =
		site_passes(config, "--in-memory") || site_passes(config, "--huge-") ||
		site_passes(config, "--socket-mem") || site_passes(config, "--numa-mem");
	bool hugepages = (any_pci || asked_for_huge) && !site_passes(config, "--no-huge");
	size_t pools = port_pools_plan(config, hugepages);

	if (!hugepages) {
		const size_t bytes =
			pools + SPARE_BYTES + config->link_count * SPARE_BYTES_PER_LINK;

		add_flag(config, "--no-huge");
		add_flag(config, "--no-shconf");
		if (!site_passes(config, "-m") && !site_passes(config, "--memory-size")) {
			add_argument("-m");
			add_argument("%zu", bytes >> 20);
		}
		return true;
	}
	add_flag(config, "--in-memory");
	return !any_pci || pci_check_hugepages(pools + SPARE_HUGE_BYTES, fault);
}

/* One lcore, on all of the caller's CPUs: EAL's own threads then float over them too. */
static void add_lcore(const struct config *config, const cpu_set_t *cpus)
{
	char list[CPU_SETSIZE * sizeof("1023,")] = "";
	size_t length = 0;

	if (site_passes(config, "-l") || site_passes(config, "-c") ||
	    site_passes(config, "--lcores") || site_passes(config, "--coremask"))
		return;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus))
			length += sprintf(list + length, "%s%d", length ? "," : "", cpu);
	add_argument("--lcores=0@(%s)", list);
}

static bool can_hold_telemetry(const char *folder)
{
	static const char longest_socket[] = "/dpdk/rte/dpdk_telemetry.v2:999";
	char path[sizeof(((struct sockaddr_un *)NULL)->sun_path)];

	if (!folder || strlen(folder) + sizeof(longest_socket) > sizeof(path))
		return false;
	snprintf(path, sizeof(path), "%s/dpdk", folder);
	return (mkdir(path, 0700) == 0 || errno == EEXIST) && access(path, W_OK | X_OK) == 0;
}

/* EAL fails if it cannot make the telemetry socket, as when it is root only in a user namespace. */
static void place_telemetry(const struct config *config)
{
	const char *folders[] = {
		getenv("RUNTIME_DIRECTORY"), getuid() == 0 ? "/var/run" : NULL,
		getenv("XDG_RUNTIME_DIR"),   getuid() == 0 ? NULL : "/tmp",
		config->state_dir,
	};

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (can_hold_telemetry(folders[i]) &&
		    (i == 0 || setenv("RUNTIME_DIRECTORY", folders[i], 1) == 0))
			return;
	log_warning("DPDK telemetry is off; set RUNTIME_DIRECTORY to a short, writable path");
	add_flag(config, "--no-telemetry");
}

/* No two patterns overlap, because releases of DPDK differ on which one would win. */
static void add_log_levels(const struct config *config)
{
	if (site_passes(config, "--log-level"))
		return;
	add_argument("--log-level=lib.*:error");
	add_argument("--log-level=user*:warning");
	/* It reports errors when all is well; its port logs what matters. */
	add_argument("--log-level=pmd.net.tap:critical");
}

static bool derive_arguments(const struct config *config, const cpu_set_t *cpus,
			     struct fault *fault)
{
	bool any_pci = false;

	add_argument("macsecd");
	add_log_levels(config);
	if (!add_devices(config, &any_pci, fault) || !add_memory(config, any_pci, fault))
		return false;
	add_lcore(config, cpus);
	place_telemetry(config);
	for (size_t i = 0; i < config->eal_count; i++)
		add_argument("%s", config->eal[i]);
	return !arguments.incomplete || fault_set(fault, "out of memory");
}

static bool initialise(const struct config *config, struct fault *fault)
{
	/* A copy, because EAL shuffles and overwrites the list. */
	char **words = calloc(arguments.count + 1, sizeof(*words));
	int used;

	if (!words)
		return fault_set(fault, "out of memory");
	memcpy((void *)words, (void *)arguments.words, arguments.count * sizeof(*words));
	rte_openlog_stream(stderr);
	used = rte_eal_init(arguments.count, words);
	free((void *)words);
	started = used >= 0;
	if (!started)
		return fault_set(fault, "DPDK did not start: %s%s", rte_strerror(rte_errno),
				 config->eal_count ? "; check eal in [daemon]" : "");
	return used == arguments.count - 1 ||
	       fault_set(fault, "eal in [daemon] holds a word that is not an option of EAL");
}

bool eal_start(const struct config *config, struct fault *fault)
{
	cpu_set_t cpus;
	bool running;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		return fault_set(fault, "cannot tell which CPUs to use: %s", strerror(errno));
	running = port_limits_check_site(config, fault) && derive_arguments(config, &cpus, fault) &&
		  initialise(config, fault);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	if (!running)
		eal_stop();
	return running;
}

bool eal_uses_physical_addresses(void)
{
	return rte_eal_iova_mode() == RTE_IOVA_PA;
}

void eal_stop(void)
{
	if (started) {
		port_pools_end();
		/* It would close every device. Linux takes all back anyway, as the process ends. */
		if (!pci_port_any_left_down())
			rte_eal_cleanup();
	}
	started = false;
	while (arguments.count > 0)
		free(arguments.words[--arguments.count]);
	free((void *)arguments.words);
	arguments.words = NULL;
}
