/* A DPDK crypto device with a queue for each worker, and the frames' way there and back. */
#ifndef MACSECD_DATAPLANE_CRYPTODEV_DEVICE_H
#define MACSECD_DATAPLANE_CRYPTODEV_DEVICE_H

#include <sys/queue.h>

#include <rte_cryptodev.h>

#include "ciphers/gcm/gcm.h"
#include "src/dataplane/offload.h"
#include "src/dataplane/path.h"
#include "src/secy/external.h"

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
	TAILQ_ENTRY(offload_job) entry;
	uint64_t since; /**< A TSC. */
	struct offload_keys *keys;
	struct rte_mbuf *mbuf;
	struct burst *burst; /**< NULL once the burst has gone on without it. */
	struct macsec_frame *frame;
};

struct offload_queue {
	_Alignas(RTE_CACHE_LINE_SIZE) unsigned int in_flight;
	bool stuck;                     /**< It gets no more until it has given all of them back. */
	TAILQ_HEAD(, offload_job) jobs; /**< Oldest first. */
};

struct offload_device {
	struct offload_device *next;
	char name[RTE_CRYPTODEV_NAME_MAX_LEN];
	int id;       /**< Negative until it is found. */
	bool created; /**< A virtual device of ours, to be removed again. */
	bool started;
	unsigned int queue_count;
	struct rte_mempool *operations;
	struct offload_queue queues[]; /**< By worker. */
};

/** What a link's policy needs of its device. */
struct offload_keys {
	struct offload_device *device;
	uint32_t min_bytes;
	struct rte_mempool *sessions;
	atomic_uint abandoned; /**< Frames that a stuck device has under these sessions. */
};

/** Whether the device can have a session of this kind under these settings. */
bool offload_device_supports(const struct offload_device *device,
			     const struct macsec_settings *settings, enum session_kind kind);

/** The length of the associated data in a session that encrypts. */
uint32_t session_aad_bytes(const struct macsec_settings *settings, enum session_kind kind);

/** Frees the mbuf of a job whose burst has gone on, once the device is no longer using it. */
static inline void offload_job_discard(struct offload_job *job)
{
	/* It may hold plaintext that nobody has verified. */
	memset(rte_pktmbuf_mtod(job->mbuf, void *), 0, job->mbuf->data_len);
	rte_pktmbuf_free(job->mbuf);
	job->keys->abandoned--;
}

#endif
