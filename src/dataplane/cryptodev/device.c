/* Finds, starts and stops crypto devices. */
#include "src/dataplane/cryptodev/device.h"

#include <stdlib.h>

#include <rte_dev.h>
#include <rte_errno.h>

#include "src/dataplane/internal.h"
#include "src/dataplane/port/pci.h"
#include "src/secy/sectag.h"

/*
 * More than is ever in flight. crypto_openssl encrypts a frame before it looks for room, so a
 * frame that it refused for want of room could go neither to it again nor to the CPU.
 */
enum {
	DESCRIPTORS = 2 * OFFLOAD_QUEUE_FRAMES
};

uint32_t session_aad_bytes(const struct macsec_settings *settings, enum session_kind kind)
{
	return ADDRESSES_BYTES + sectag_bytes(kind == SESSION_WITH_SCI ? TCI_SCI : 0) +
	       settings->offset;
}

bool offload_device_supports(const struct offload_device *device,
			     const struct macsec_settings *settings, enum session_kind kind)
{
	const struct rte_cryptodev_sym_capability_idx gmac = {
		.type = RTE_CRYPTO_SYM_XFORM_AUTH,
		.algo.auth = RTE_CRYPTO_AUTH_AES_GMAC,
	};
	const struct rte_cryptodev_sym_capability_idx gcm = {
		.type = RTE_CRYPTO_SYM_XFORM_AEAD,
		.algo.aead = RTE_CRYPTO_AEAD_AES_GCM,
	};
	const struct rte_cryptodev_symmetric_capability *capability =
		rte_cryptodev_sym_capability_get(device->id,
						 kind == SESSION_INTEGRITY_ONLY ? &gmac : &gcm);
	const uint16_t key_bytes = settings->suite->key_bytes;

	if (!capability)
		return false;
	if (kind == SESSION_INTEGRITY_ONLY)
		return rte_cryptodev_sym_capability_check_auth(
			       capability, key_bytes, MACSEC_ICV_BYTES, GCM_NONCE_BYTES) == 0;
	return rte_cryptodev_sym_capability_check_aead(capability, key_bytes, MACSEC_ICV_BYTES,
						       session_aad_bytes(settings, kind),
						       GCM_NONCE_BYTES) == 0;
}

static bool suits(const struct offload_device *device, const struct macsec_settings *settings)
{
	enum session_kind encrypted = settings->send_sci ? SESSION_WITH_SCI : SESSION_WITHOUT_SCI;

	return offload_device_supports(device, settings,
				       settings->encrypt ? encrypted : SESSION_INTEGRITY_ONLY);
}

/* A driver may add to the address, as in 0000:3d:01.0_qat_sym, and offer several devices. */
static int find_pci_device(const char *address)
{
	for (int id = 0; id < RTE_CRYPTO_MAX_DEVS; id++) {
		struct rte_cryptodev_info info;

		if (!rte_cryptodev_is_valid_dev(id) ||
		    strncmp(rte_cryptodev_name_get(id), address, strlen(address)) != 0)
			continue;
		rte_cryptodev_info_get(id, &info);
		if (info.feature_flags & RTE_CRYPTODEV_FF_SYMMETRIC_CRYPTO)
			return id;
	}
	return -1;
}

/* The site file's `eal` may have made the device already. */
static int find_virtual_device(struct offload_device *device, const char *description)
{
	const char *arguments = strchr(description, ',');

	/* Any other name could start a network driver. */
	if (strncmp(device->name, "crypto_", strlen("crypto_")) == 0 &&
	    rte_cryptodev_get_dev_id(device->name) < 0)
		device->created = rte_eal_hotplug_add("vdev", device->name,
						      arguments ? arguments + 1 : "") == 0;
	return rte_cryptodev_get_dev_id(device->name);
}

static bool start(struct offload_device *device, unsigned int workers, struct fault *fault)
{
	const int socket = rte_cryptodev_socket_id(device->id);
	struct rte_cryptodev_config config = {
		.socket_id = socket,
		.nb_queue_pairs = workers,
		.ff_disable = RTE_CRYPTODEV_FF_ASYMMETRIC_CRYPTO | RTE_CRYPTODEV_FF_SECURITY,
	};
	const struct rte_cryptodev_qp_conf queue = {.nb_descriptors = DESCRIPTORS};
	struct rte_cryptodev_info info;
	char name[RTE_MEMPOOL_NAMESIZE];

	rte_cryptodev_info_get(device->id, &info);
	if (workers > info.max_nb_queue_pairs)
		return fault_set(
			fault,
			"crypto device %s has %u queues, and each of %u workers needs one; use "
			"fewer, or give a virtual device \",max_nb_queue_pairs=%u\"",
			device->name, info.max_nb_queue_pairs, workers, workers);
	snprintf(name, sizeof(name), "crypto%d", device->id);
	device->operations = rte_crypto_op_pool_create(name, RTE_CRYPTO_OP_TYPE_SYMMETRIC,
						       workers * OFFLOAD_QUEUE_FRAMES, 0,
						       sizeof(struct offload_job), socket);

	int result = device->operations ? rte_cryptodev_configure(device->id, &config) : -ENOMEM;

	for (unsigned int i = 0; result == 0 && i < workers; i++)
		result = rte_cryptodev_queue_pair_setup(device->id, i, &queue, socket);
	if (result == 0)
		result = rte_cryptodev_start(device->id);
	device->started = result == 0;
	return device->started || fault_set(fault, "crypto device %s did not start: %s",
					    device->name, rte_strerror(-result));
}

static struct offload_device *find_listed(struct offload_device *list, const char *name)
{
	while (list && strcmp(list->name, name) != 0)
		list = list->next;
	return list;
}

/* The list keeps even a device that fails to start, for offload_devices_close(). */
static struct offload_device *list_device(struct offload_device **list, const char *name,
					  unsigned int workers)
{
	size_t bytes = sizeof(struct offload_device) + workers * sizeof(struct offload_queue);
	struct offload_device *device = allocate_lines(bytes);

	if (!device)
		return NULL;
	rte_strscpy(device->name, name, sizeof(device->name));
	device->id = -1;
	device->queue_count = workers;
	for (unsigned int i = 0; i < workers; i++)
		TAILQ_INIT(&device->queues[i].jobs);
	device->next = *list;
	return *list = device;
}

struct offload_device *offload_open(struct dataplane *dataplane, const struct link_config *link,
				    struct fault *fault)
{
	const unsigned int workers = dataplane->worker_count;
	const char *description = link->offload_device;
	char name[RTE_CRYPTODEV_NAME_MAX_LEN];
	struct pci_name pci;
	bool is_pci = pci_name(description, &pci);

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(description, ","), description);

	const char *known_as = is_pci ? pci.text : name;
	struct offload_device *device = find_listed(dataplane->crypto_devices, known_as);

	if (!device && dataplane->started) {
		fault_set(fault, "link %s: opening crypto device %s needs a restart", link->name,
			  known_as);
		return NULL;
	}
	if (!device)
		device = list_device(&dataplane->crypto_devices, known_as, workers);
	if (device && device->id < 0)
		device->id = is_pci ? find_pci_device(pci.text)
				    : find_virtual_device(device, description);
	if (!device)
		fault_set(fault, "out of memory");
	else if (device->id < 0 && is_pci)
		fault_set(fault,
			  "link %s: DPDK has no crypto device at %s; install its driver "
			  "(librte-meta-crypto, or librte-common-qat* for Intel QAT), and for QAT "
			  "name a virtual function",
			  link->name, known_as);
	else if (device->id < 0)
		fault_set(fault,
			  "link %s: DPDK has no crypto device \"%s\"; give a PCI address, or a "
			  "virtual device such as crypto_aesni_gcm, and install its driver "
			  "(librte-meta-crypto)",
			  link->name, description);
	else if (!suits(device, &link->secy))
		fault_set(fault,
			  "link %s: crypto device %s cannot do %s as this link uses it; remove "
			  "offload",
			  link->name, device->name, link->secy.suite->name);
	else if (device->started || start(device, workers, fault))
		return device;
	return NULL;
}

void offload_devices_stop(struct offload_device *list)
{
	for (struct offload_device *device = list; device; device = device->next) {
		struct offload_job *job;

		if (device->started)
			rte_cryptodev_stop(device->id);
		for (unsigned int i = 0; i < device->queue_count; i++)
			TAILQ_FOREACH(job, &device->queues[i].jobs, entry)
				offload_job_discard(job);
	}
}

void offload_devices_close(struct offload_device *list)
{
	while (list) {
		struct offload_device *device = list;

		list = device->next;
		if (device->started)
			rte_cryptodev_close(device->id);
		if (device->created)
			rte_eal_hotplug_remove("vdev", device->name);
		rte_mempool_free(device->operations);
		free(device);
	}
}
