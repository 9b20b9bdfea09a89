/* The burst vtable: what a cipher kernel implements, and what it may rely on. */
#ifndef MACSEC_CIPHERS_KERNEL_H
#define MACSEC_CIPHERS_KERNEL_H

#include <endian.h>
#include <string.h>

#include <macsec/suite.h>

#include "ciphers/cpu.h"

enum {
	KERNEL_NONCE_BYTES = 32,
	KERNEL_ALIGNMENT = 64,
	KERNEL_HOT_BYTES = 7 * KERNEL_ALIGNMENT,
	KERNEL_SCRATCH_BYTES = 160 << 10, /* HMAC needs the most. */
};

/** What stays the same for every frame of an SA. */
struct kernel_secret {
	uint8_t key[MACSEC_MAX_KEY_BYTES];
	uint8_t nonce[KERNEL_NONCE_BYTES]; /**< For PN 0, padded with zeros. */
	unsigned int key_bytes;
	unsigned int pn_offset; /**< A frame's nonce has its big-endian 64-bit PN XORed in here. */
	uint64_t sci;           /**< The sender's. Kernels use only the nonce. */
};

/** Per-thread memory, locked and kept out of core dumps. */
struct macsec_scratch {
	/** A kernel's own for one call. What it leaves here stays until overwritten or wiped. */
	_Alignas(KERNEL_ALIGNMENT) uint8_t bytes[KERNEL_SCRATCH_BYTES];
	struct IMB_MGR *ipsec_mb;          /**< NULL without AES-NI, which ipsec-mb demands. */
	struct IMB_MGR *ipsec_mb_sha_256;  /**< The same, or one that is faster at SHA-256. */
	struct evp_cipher_ctx_st *openssl; /**< Reset after each burst, so that it holds no key. */
};

/** Wipes what kernels have left in @p scratch, which may include their keys. */
void scratch_wipe(struct macsec_scratch *scratch);

/**
 * Seals or opens 1 to MACSEC_BURST_MAX frames in place, all under one key.
 *
 * A frame is aad_bytes (at least 20) of associated data, text_bytes (perhaps 0) of text and the
 * ICV, in a row from data, at any alignment, MACSEC_MAX_FRAME_BYTES at most. A kernel reads those
 * fields and pn, which may come in any order, and touches no other byte. Opening leaves the
 * associated data as it was.
 *
 * @return A mask with bit i set if frames[i] failed. It is computed without a branch: the caller
 * wipes the text of those frames.
 */
typedef uint32_t kernel_burst(const void *state, struct macsec_frame *const frames[],
			      unsigned int count, struct macsec_scratch *scratch);

/**
 * Likewise, but frames[i] is under states[i]. All of those are of one suite. @p cold is a hint that
 * they are too many to stay in the core's own cache.
 */
typedef uint32_t kernel_mixed_burst(const void *const states[], struct macsec_frame *const frames[],
				    unsigned int count, bool cold, struct macsec_scratch *scratch);

struct macsec_kernel {
	const char *name;
	unsigned int needs; /**< A set of enum cpu_feature. */
	bool from_library;  /**< The cipher code is a library's, not ours. */
	size_t state_bytes;
	/** The SecY prefetches KERNEL_HOT_BYTES of a state from here: what every frame reads. */
	size_t hot_offset;
	/** Fills the zeroed, aligned state, which is read-only afterwards and owns nothing. */
	bool (*expand)(void *state, const struct kernel_secret *secret);
	kernel_burst *seal;
	kernel_burst *open;
	/** For frames from many peers. Without it, each key's frames get a call of open. */
	kernel_mixed_burst *open_mixed;
};

static inline bool kernel_runs_here(const struct macsec_kernel *kernel)
{
	return (cpu_features() & kernel->needs) == kernel->needs;
}

/** Writes the first @p bytes of the nonce for @p pn, given the fields of a kernel_secret. */
static inline void kernel_nonce(uint8_t *nonce, size_t bytes, const uint8_t *nonce_for_pn_zero,
				unsigned int pn_offset, uint64_t pn)
{
	uint64_t word;

	memcpy(nonce, nonce_for_pn_zero, bytes);
	memcpy(&word, nonce_for_pn_zero + pn_offset, sizeof(word));
	word ^= htobe64(pn);
	memcpy(nonce + pn_offset, &word, sizeof(word));
}

static inline uint8_t *frame_text(const struct macsec_frame *frame)
{
	return frame->data + frame->aad_bytes;
}

static inline uint8_t *frame_icv(const struct macsec_frame *frame)
{
	return frame_text(frame) + frame->text_bytes;
}

/** 1 if two ICVs differ and 0 if not, in constant time. */
static inline uint32_t icv_differs(const uint8_t *left, const uint8_t *right)
{
	uint64_t words[4];

	memcpy(&words[0], left, MACSEC_ICV_BYTES);
	memcpy(&words[2], right, MACSEC_ICV_BYTES);
	uint64_t difference = (words[0] ^ words[2]) | (words[1] ^ words[3]);

	return (uint32_t)((difference | -difference) >> 63);
}

#endif
