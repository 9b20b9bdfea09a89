/* A device's sessions for the SAs of one SecY. They live exactly as long as its policy. */
#define ALLOW_EXPERIMENTAL_API /* In DPDK 22.11 there is no other way to make a session pool. */

#include <stdlib.h>
#include <sys/mman.h>

#include "src/dataplane/cryptodev/device.h"

_Static_assert((int)SESSION_KINDS <= SA_COPY_SESSIONS, "an SA must have room for its sessions");

static struct rte_crypto_sym_xform describe(const struct macsec_settings *settings,
					    struct sa_copy *copy, enum session_kind kind)
{
	struct kernel_secret *secret = &copy->secret;

	if (kind == SESSION_INTEGRITY_ONLY)
		return (struct rte_crypto_sym_xform){
			.type = RTE_CRYPTO_SYM_XFORM_AUTH,
			.auth.op = copy->transmits ? RTE_CRYPTO_AUTH_OP_GENERATE
						   : RTE_CRYPTO_AUTH_OP_VERIFY,
			.auth.algo = RTE_CRYPTO_AUTH_AES_GMAC,
			.auth.key = {secret->key, secret->key_bytes},
			.auth.iv = {OFFLOAD_NONCE_AT, GCM_NONCE_BYTES},
			.auth.digest_length = MACSEC_ICV_BYTES,
		};
	return (struct rte_crypto_sym_xform){
		.type = RTE_CRYPTO_SYM_XFORM_AEAD,
		.aead.op =
			copy->transmits ? RTE_CRYPTO_AEAD_OP_ENCRYPT : RTE_CRYPTO_AEAD_OP_DECRYPT,
		.aead.algo = RTE_CRYPTO_AEAD_AES_GCM,
		.aead.key = {secret->key, secret->key_bytes},
		.aead.iv = {OFFLOAD_NONCE_AT, GCM_NONCE_BYTES},
		.aead.digest_length = MACSEC_ICV_BYTES,
		.aead.aad_length = session_aad_bytes(settings, kind),
	};
}

static bool create_sessions(void *context, struct sa_copy *copy)
{
	const struct link_policy *policy = context;
	const struct offload_device *device = policy->offload->device;
	const struct macsec_settings *settings = secy_settings(policy->secy);
	bool complete = true;

	for (enum session_kind kind = 0; kind < SESSION_KINDS; kind++) {
		struct rte_crypto_sym_xform transform = describe(settings, copy, kind);

		if (!offload_device_supports(device, settings, kind))
			continue;
		copy->sessions[kind] = rte_cryptodev_sym_session_create(device->id, &transform,
									policy->offload->sessions);
		complete &= copy->sessions[kind] != NULL;
	}
	return complete;
}

static bool free_sessions(void *context, struct sa_copy *copy)
{
	const struct link_policy *policy = context;

	for (enum session_kind kind = 0; kind < SESSION_KINDS; kind++) {
		if (copy->sessions[kind])
			rte_cryptodev_sym_session_free(policy->offload->device->id,
						       copy->sessions[kind]);
		copy->sessions[kind] = NULL;
	}
	return true;
}

/* As far as the limit allows. Hugepages, which a real device needs, are never swapped anyway. */
static void lock_memory(struct rte_mempool *pool, void *context, struct rte_mempool_memhdr *memory,
			unsigned int index)
{
	(void)pool, (void)context, (void)index;
	(void)mlock(memory->addr, memory->len);
}

static void wipe_session(struct rte_mempool *pool, void *context, void *session, unsigned int index)
{
	(void)context, (void)index;
	explicit_bzero(session, pool->elt_size);
}

static struct rte_mempool *create_pool(int device, const struct macsec_secy *secy)
{
	static atomic_uint serial;
	size_t sas = MACSEC_AN_COUNT * (1 + secy_rx_sc_count(secy));
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "sessions%u", serial++);
	return rte_cryptodev_sym_session_pool_create(
		name, sas * SESSION_KINDS, rte_cryptodev_sym_get_private_session_size(device), 0, 0,
		rte_cryptodev_socket_id(device));
}

bool offload_load(struct offload_device *device, uint32_t min_bytes, struct link_policy *policy)
{
	struct rte_mempool *pool = create_pool(device->id, policy->secy);

	policy->offload = pool ? malloc(sizeof(*policy->offload)) : NULL;
	if (!policy->offload) {
		rte_mempool_free(pool);
		return false;
	}
	*policy->offload = (struct offload_keys){device, min_bytes, .sessions = pool};
	rte_mempool_mem_iter(pool, lock_memory, NULL);
	return secy_each_copy(policy->secy, create_sessions, policy);
}

bool offload_is_in_use(const struct link_policy *policy)
{
	return policy->offload && policy->offload->abandoned > 0;
}

void offload_unload(struct link_policy *policy)
{
	if (!policy->offload)
		return;
	secy_each_copy(policy->secy, free_sessions, policy);
	rte_mempool_obj_iter(policy->offload->sessions, wipe_session, NULL);
	rte_mempool_free(policy->offload->sessions);
	free(policy->offload);
	policy->offload = NULL;
}

struct offload_counts offload_counts(const struct link_handle *link)
{
	return (struct offload_counts){link->device_frames, link->device_full_frames};
}
