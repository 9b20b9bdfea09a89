#include "src/dataplane/port/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <rte_memzone.h>

#include "src/dataplane/port/driver.h"

#define DEVICES_ADVICE "use iface or memif ports, which do not count, or a second macsecd"
#define MEMZONES_ADVICE "let links share ports by vlan, or move some to a second macsecd"

enum {
	/* For all but the ports: EAL, the journal, a reload's files, and the servers' clients. */
	OTHER_DESCRIPTORS = 128,
	MEMZONES_PER_POOL = 2,
	/* For the kernel's side of a port, and so that the machine is not left with nothing. */
	SPARE_MEMORY_BYTES = 64 << 20,
};

static size_t booked_descriptors;

/* The ports that are Ethernet devices, by name. One whose device is lost keeps its place. */
static char *devices[RTE_MAX_ETHPORTS];
static size_t device_count;

/* The most that a port holds, as with its peer connected. */
static size_t descriptors_of(enum port_kind kind)
{
	switch (kind) {
	case PORT_MEMORY:
		return 0;
	case PORT_UDP:
		return 1;
	case PORT_IFACE:
		return 2;
	case PORT_PCAP: /* Two files, and two sockets if the input is a pipe. */
		return 4;
	case PORT_MEMIF:
		return 6;
	default:
		return 8;
	}
}

static bool check_descriptors(const char *subject, size_t for_ports, struct fault *fault)
{
	const size_t needed = for_ports + OTHER_DESCRIPTORS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return fault_set(fault, "cannot read the limit on file descriptors: %m");
	if (limit.rlim_cur < limit.rlim_max) {
		struct rlimit raised = {limit.rlim_max, limit.rlim_max};

		if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
			limit = raised;
	}
	return needed <= limit.rlim_cur ||
	       fault_set(fault,
			 "with %s, macsecd needs %zu file descriptors and may have %zu; raise "
			 "`ulimit -n`, or LimitNOFILE under systemd",
			 subject, needed, (size_t)limit.rlim_cur);
}

static size_t most_memzones(void)
{
#ifdef RTE_MAX_MEMZONE
	return RTE_MAX_MEMZONE;
#else
	return rte_memzone_max_get();
#endif
}

bool port_limits_check_site(const struct config *site, struct fault *fault)
{
	size_t descriptors = 0, ethdevs = 0;

	for (size_t i = 0; i < site->port_count; i++) {
		descriptors += descriptors_of(site->ports[i].kind);
		ethdevs += port_is_ethdev(site->ports[i].kind);
	}
	if (ethdevs > RTE_MAX_ETHPORTS)
		return fault_set(
			fault,
			"the site has %zu pci, xdp, tap and vdev ports, and DPDK allows %d "
			"Ethernet devices; " DEVICES_ADVICE,
			ethdevs, RTE_MAX_ETHPORTS);
	if (site->port_count * MEMZONES_PER_POOL > most_memzones())
		return fault_set(
			fault,
			"the site has %zu ports, and DPDK's %zu memzones are enough for at "
			"most %zu; " MEMZONES_ADVICE,
			site->port_count, most_memzones(), most_memzones() / MEMZONES_PER_POOL);
	return check_descriptors("the site's ports", descriptors, fault);
}

static size_t find_device(const char *name)
{
	size_t i = 0;

	while (i < device_count && strcmp(devices[i], name) != 0)
		i++;
	return i;
}

static bool take_device(const char *name, struct fault *fault)
{
	if (device_count == RTE_MAX_ETHPORTS)
		return fault_set(
			fault,
			"%s: all of DPDK's %d Ethernet devices are in use, by pci, xdp, tap "
			"and vdev ports; " DEVICES_ADVICE,
			name, RTE_MAX_ETHPORTS);
	devices[device_count] = strdup(name);
	if (!devices[device_count])
		return fault_set(fault, "%s: out of memory", name);
	device_count++;
	return true;
}

bool port_limits_take(const struct port_config *config, struct fault *fault)
{
	const size_t descriptors = booked_descriptors + descriptors_of(config->kind);

	if (!check_descriptors(config->name, descriptors, fault) ||
	    (port_is_ethdev(config->kind) && !take_device(config->name, fault)))
		return false;
	booked_descriptors = descriptors;
	return true;
}

void port_limits_give_back(enum port_kind kind, const char *name)
{
	booked_descriptors -= descriptors_of(kind);
	if (!port_is_ethdev(kind))
		return;

	const size_t place = find_device(name);

	free(devices[place]);
	devices[place] = devices[--device_count];
}

/* The ports that a reload removes count too, since they close only once it has succeeded. */
bool port_limits_allow_later(const struct config *site, size_t index, struct fault *why)
{
	size_t needed = device_count;

	if (!port_is_ethdev(site->ports[index].kind))
		return true;
	for (size_t i = 0; i <= index && needed <= RTE_MAX_ETHPORTS; i++)
		needed += port_is_ethdev(site->ports[i].kind) &&
			  find_device(site->ports[i].name) == device_count;
	return needed <= RTE_MAX_ETHPORTS ||
	       fault_set(why,
			 "opening %s beyond DPDK's %d Ethernet devices (pci, xdp, tap and vdev "
			 "ports count; iface and memif ports do not)",
			 site->ports[index].name, RTE_MAX_ETHPORTS);
}

/* @return SIZE_MAX if Linux does not say. */
static size_t available_bytes(void)
{
	static const char label[] = "MemAvailable:";
	FILE *file = fopen("/proc/meminfo", "re");
	size_t bytes = SIZE_MAX;
	char line[128];

	if (!file)
		return bytes;
	while (bytes == SIZE_MAX && fgets(line, sizeof(line), file))
		if (strncmp(line, label, strlen(label)) == 0)
			bytes = strtoul(line + strlen(label), NULL, 10) << 10;
	fclose(file);
	return bytes;
}

bool port_limits_check_memory(const char *name, size_t bytes, struct fault *fault)
{
	const size_t available = available_bytes();

	return bytes + SPARE_MEMORY_BYTES <= available ||
	       fault_set(
		       fault,
		       "%s: its buffers need %zu MB of memory with %d MB to spare, and %zu MB are "
		       "available; add memory, or let links share ports by vlan",
		       name, (bytes >> 20) + 1, SPARE_MEMORY_BYTES >> 20, available >> 20);
}

bool port_limits_refuse_memzones(const char *name, struct fault *fault)
{
	return fault_set(fault, "%s: all of DPDK's %zu memzones are in use; " MEMZONES_ADVICE, name,
			 most_memzones());
}

bool port_limits_refuse_thread(const char *name, struct fault *fault)
{
	return fault_set(fault,
			 "%s: cannot start a thread; raise `ulimit -u`, or TasksMax under systemd",
			 name);
}
