/* A key expanded for one kernel and one sender. Immutable, so any number of threads may use it. */
#ifndef MACSEC_CIPHERS_KEY_H
#define MACSEC_CIPHERS_KEY_H

#include <macsec/secy.h>

#include "ciphers/kernel.h"

struct key {
	const struct macsec_kernel *kernel;
	_Alignas(KERNEL_ALIGNMENT) uint8_t state[];
};

/** Applies the suite's nonce rule to an SA of the sender @p sci. The caller wipes @p secret. */
void key_secret(struct kernel_secret *secret, const struct macsec_suite *suite, uint64_t sci,
		const struct macsec_sa_params *params);

/** @return NULL if memory is short or the kernel refuses. */
struct key *key_create(const struct macsec_suite *suite, const struct macsec_kernel *kernel,
		       uint64_t sci, const struct macsec_sa_params *params);

void key_destroy(struct key *key);

/** As kernel_burst. A frame that failed must not be sent. */
static inline uint32_t key_seal(const struct key *key, struct macsec_frame *const frames[],
				unsigned int count, struct macsec_scratch *scratch)
{
	return key->kernel->seal(key->state, frames, count, scratch);
}

/**
 * For a frame that failed to open. Kernels decrypt before they know the verdict, so its text would
 * show plaintext or keystream. The ICV is wiped too: decrypting a partial block may run over into
 * it, and in a frame that was cut short those bytes are really ciphertext.
 */
static inline void frame_wipe_text(const struct macsec_frame *frame)
{
	if (frame->text_bytes > 0)
		memset(frame_text(frame), 0, frame->text_bytes + MACSEC_ICV_BYTES);
}

/** As kernel_burst, and wipes the text of each frame that failed. */
uint32_t key_open(const struct key *key, struct macsec_frame *const frames[], unsigned int count,
		  struct macsec_scratch *scratch);

/** Likewise with the state of a key for each frame, for a @p kernel that has open_mixed. */
uint32_t keys_open(const struct macsec_kernel *kernel, const void *const states[],
		   struct macsec_frame *const frames[], unsigned int count, bool cold,
		   struct macsec_scratch *scratch);

#endif
