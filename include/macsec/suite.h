/* Cipher suites, and the kernels that implement them. All functions are thread-safe. */
#ifndef MACSEC_SUITE_H
#define MACSEC_SUITE_H

#include <stddef.h>

#include <macsec/frame.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	MACSEC_MAX_KEY_BYTES = 32,
	MACSEC_SALT_BYTES = 12,
};

/** How a suite forms its nonce. Integers are big-endian. */
enum macsec_nonce {
	MACSEC_NONCE_SCI_PN32,       /**< SCI, 32-bit PN. */
	MACSEC_NONCE_SALTED_SSCI_PN, /**< (SSCI, 64-bit PN) XOR salt. */
	MACSEC_NONCE_SCI_PN64,       /**< SCI, 64-bit PN, zeros up to the cipher's nonce size. */
	MACSEC_NONCE_SCI_ZEROS_PN64, /**< SCI, 8 zeros, 64-bit PN. */
};

enum macsec_standing {
	MACSEC_STANDING_IEEE,           /**< In 802.1AE: works with any MACsec device. */
	MACSEC_STANDING_EXTENDED,       /**< A sound cipher that only macsecd peers speak. */
	MACSEC_STANDING_INTEGRITY_ONLY, /**< Likewise, but it cannot encrypt. */
	MACSEC_STANDING_RESEARCH,       /**< Has published weaknesses. */
};

/** One implementation of a suite, for one instruction set or from one library. */
struct macsec_kernel;

/** Owned by the library, which may append fields: never copy or allocate one. */
struct macsec_suite {
	const char *name;
	uint64_t id; /**< 802.1AE Table 14-1, or a locally administered identifier. */
	unsigned int key_bytes;
	unsigned int pn_bits;
	enum macsec_nonce nonce;
	enum macsec_standing standing;
	bool allows_offset;
	unsigned int key_limit_log2; /**< A key may protect 2^this bytes; 0 if the PN ends first. */
	const struct macsec_kernel *const *kernels; /**< Fastest first, then NULL; see below. */
	bool uses_aes; /**< It is slow, or has no kernel, on a CPU without AES instructions. */
};

/** The suite at @p index, or NULL past the last. */
MACSEC_API const struct macsec_suite *macsec_suite_at(size_t index);

/** The suite called @p name, in either case, or NULL. */
MACSEC_API const struct macsec_suite *macsec_suite_find(const char *name);

/**
 * Counts through the kernels of @p suite that this CPU runs and that pass their known-answer
 * test, fastest first. NULL past the last.
 */
MACSEC_API const struct macsec_kernel *macsec_kernel_at(const struct macsec_suite *suite,
							size_t index);

/** The usable kernel called @p name, the fastest for NULL or "auto", or NULL if there is none. */
MACSEC_API const struct macsec_kernel *macsec_kernel_find(const struct macsec_suite *suite,
							  const char *name);

MACSEC_API const char *macsec_kernel_name(const struct macsec_kernel *kernel);

/** Working memory for kernels. Each thread that protects or verifies frames needs its own. */
struct macsec_scratch;

/** @return NULL if memory is short. */
MACSEC_API MACSEC_MUST_USE struct macsec_scratch *macsec_scratch_create(void);

/** Wipes and frees @p scratch, which may be NULL. */
MACSEC_API void macsec_scratch_destroy(struct macsec_scratch *scratch);

#ifdef __cplusplus
}
#endif

#endif
