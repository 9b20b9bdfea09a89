#include "src/dataplane/port/pci.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_pci.h>

#include "src/common/array.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

enum {
	SMALL_HUGEPAGE_KB = 2 << 10,
	LARGE_HUGEPAGE_KB = 1 << 20,
};

bool pci_name(const char *device, struct pci_name *name)
{
	struct rte_pci_addr address;

	snprintf(name->text, sizeof(name->text), "%.*s", (int)strcspn(device, ","), device);
	if (rte_pci_addr_parse(name->text, &address) != 0)
		return false;
	rte_pci_device_name(&address, name->text, sizeof(name->text));
	return true;
}

static bool driver_suits_dpdk(const char *driver)
{
	/* The last three share their device with DPDK. */
	static const char *const drivers[] = {"vfio-pci",  "uio_pci_generic", "igb_uio",
					      "mlx4_core", "mlx5_core",       "mana"};

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (strcmp(driver, drivers[i]) == 0)
			return true;
	return false;
}

bool pci_check_driver(const struct pci_name *name, struct fault *fault)
{
	char path[PATH_MAX];
	char target[PATH_MAX] = "";
	const char *driver = "no driver";

	snprintf(path, sizeof(path), PCI_DEVICES "/%s", name->text);
	if (access(path, F_OK) != 0)
		return fault_set(
			fault,
			"there is no PCI device %s; list them with: dpdk-devbind.py --status",
			name->text);
	snprintf(path, sizeof(path), PCI_DEVICES "/%s/driver", name->text);
	if (readlink(path, target, sizeof(target) - 1) > 0)
		driver = basename(target);
	return driver_suits_dpdk(driver) ||
	       fault_set(fault,
			 "PCI device %s is bound to %s, so DPDK cannot use it; bind it with: "
			 "modprobe vfio-pci && dpdk-devbind.py --bind=vfio-pci %s",
			 name->text, driver, name->text);
}

bool pci_has_parent(const struct pci_name *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PCI_DEVICES "/%s/physfn", name->text);
	return access(path, F_OK) == 0;
}

static size_t hugepage_count(size_t page_kb, const char *counter)
{
	char path[PATH_MAX];
	char line[32];
	size_t count = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/kernel/mm/hugepages/hugepages-%zukB/%s", page_kb,
		 counter);
	file = fopen(path, "re");
	if (!file)
		return 0;
	if (fgets(line, sizeof(line), file))
		count = strtoul(line, NULL, 10);
	fclose(file);
	return count;
}

bool pci_check_hugepages(size_t bytes, struct fault *fault)
{
	size_t wanted = (bytes / 1024 + SMALL_HUGEPAGE_KB - 1) / SMALL_HUGEPAGE_KB;
	size_t available = hugepage_count(SMALL_HUGEPAGE_KB, "free_hugepages") +
			   hugepage_count(LARGE_HUGEPAGE_KB, "free_hugepages") *
				   (LARGE_HUGEPAGE_KB / SMALL_HUGEPAGE_KB);

	return available >= wanted ||
	       fault_set(fault,
			 "the PCI devices need %zu MB of hugepages, and %zu MB are free; reserve "
			 "them with: echo %zu > "
			 "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages",
			 2 * wanted, 2 * available,
			 hugepage_count(SMALL_HUGEPAGE_KB, "nr_hugepages") + wanted - available);
}
