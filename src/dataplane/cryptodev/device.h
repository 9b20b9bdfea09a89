/* A DPDK crypto device with a queue for each worker, and the frames' way there and back. */
#ifndef MACSECD_DATAPLANE_CRYPTODEV_DEVICE_H
#define MACSECD_DATAPLANE_CRYPTODEV_DEVICE_H

#include <rte_cryptodev.h>

#include "ciphers/gcm/gcm.h"
#include "src/dataplane/path.h"

enum {
	OFFLOAD_QUEUE_FRAMES = 256,
	OFFLOAD_LONGEST_AAD = 80, /**< With an SCI and offset 50, rounded up to whole blocks. */
	/** Where a device finds the nonce, from the start of an operation. */
	OFFLOAD_NONCE_AT = sizeof(struct rte_crypto_op) + sizeof(struct rte_crypto_sym_op),
};

/** A session fixes the length of the associated data, so an SA has one for each kind of frame. */
enum session_kind {
	SESSION_WITHOUT_SCI,
	SESSION_WITH_SCI,
	SESSION_INTEGRITY_ONLY,
	SESSION_KINDS,
};

/** Follows each operation, in memory that the device can read. */
struct offload_job {
	uint8_t nonce[16];
	uint8_t aad[OFFLOAD_LONGEST_AAD]; /**< A copy, because a device may pad it in place. */
	struct burst *burst;
	struct macsec_frame *frame;
};

struct offload_queue {
	_Alignas(RTE_CACHE_LINE_SIZE) unsigned int in_flight;
};

struct offload_device {
	struct offload_device *next;
	char name[RTE_CRYPTODEV_NAME_MAX_LEN];
	int id;       /**< Negative until it is found. */
	bool created; /**< A virtual device of ours, to be removed again. */
	bool started;
	struct rte_mempool *operations;
	struct offload_queue queues[]; /**< By worker. */
};

/** What a link's policy need of its device. */
struct offload_keys {
	struct offload_link *link;
	struct rte_mempool *sessions;
};

/**
 * Finds the device that @p link names in @p list, or opens it and adds it there. The list keeps
 * even a device that failed, for offload_devices_close().
 */
struct offload_device *offload_device_open(struct offload_device **list,
					   const struct link_config *link, unsigned int workers,
					   struct fault *fault);

void offload_devices_close(struct offload_device *list);

/** Whether the device can have a session of this kind under these settings. */
bool offload_device_supports(const struct offload_device *device,
			     const struct macsec_settings *settings, enum session_kind kind);

/** The length of the associated data in a session that encrypts. */
uint32_t session_aad_bytes(const struct macsec_settings *settings, enum session_kind kind);

/** Takes the burst's long pending frames, as LINK_ON_DEVICE, ahead of the CPU's crypto pass. */
void offload_submit(struct burst *burst);

/** Takes back the frames that the devices have done for @p worker. @return Whether any. */
bool offload_collect(struct offload_device *list, unsigned int worker);

#endif
