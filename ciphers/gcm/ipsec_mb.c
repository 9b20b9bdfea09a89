/*
 * AES-GCM from intel-ipsec-mb, one direct call for each frame.
 *
 * A call that fails returns nothing and leaves the tag as it was. Its error code is a global that
 * other threads overwrite, so failure is detected from the tag instead.
 */
#include <intel-ipsec-mb.h>

#include "ciphers/gcm/gcm.h"

struct state {
	_Alignas(KERNEL_ALIGNMENT) struct gcm_key_data key;
	uint8_t nonce[GCM_NONCE_BYTES];
	bool long_key;
};

struct workspace {
	struct gcm_context_data context;
	uint8_t tag[MACSEC_ICV_BYTES];
};

static bool expand(void *opaque, const struct kernel_secret *secret)
{
	struct state *state = opaque;
	IMB_ARCH architecture = IMB_ARCH_NONE;
	IMB_MGR *manager = alloc_mb_mgr(0);

	if (!manager)
		return false;
	memcpy(state->nonce, secret->nonce, sizeof(state->nonce));
	state->long_key = secret->key_bytes == IMB_KEY_256_BYTES;

	/* The layout of the key follows the architecture, which every manager picks alike. */
	init_mb_mgr_auto(manager, &architecture);
	if (architecture != IMB_ARCH_NONE) {
		if (state->long_key)
			IMB_AES256_GCM_PRE(manager, secret->key, &state->key);
		else
			IMB_AES128_GCM_PRE(manager, secret->key, &state->key);
	}
	free_mb_mgr(manager);
	return architecture != IMB_ARCH_NONE;
}

static inline void run(aes_gcm_enc_dec_t cipher, const struct state *state,
		       struct workspace *workspace, const struct macsec_frame *frame, uint8_t *tag)
{
	uint8_t nonce[GCM_NONCE_BYTES];

	kernel_nonce(nonce, sizeof(nonce), state->nonce, GCM_PN_OFFSET, frame->pn);
	cipher(&state->key, &workspace->context, frame_text(frame), frame_text(frame),
	       frame->text_bytes, nonce, frame->data, frame->aad_bytes, tag, MACSEC_ICV_BYTES);
}

static uint32_t seal_burst(const void *opaque, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	static const uint8_t unwritten[MACSEC_ICV_BYTES];
	const struct state *state = opaque;
	const IMB_MGR *manager = scratch->ipsec_mb;
	aes_gcm_enc_dec_t encrypt = state->long_key ? manager->gcm256_enc : manager->gcm128_enc;
	uint32_t failed = 0;

	for (unsigned int i = 0; i < count; i++) {
		uint8_t *icv = frame_icv(frames[i]);

		memcpy(icv, unwritten, sizeof(unwritten));
		run(encrypt, state, (struct workspace *)scratch->bytes, frames[i], icv);
		failed |= (icv_differs(icv, unwritten) ^ 1) << i;
	}
	return failed;
}

static uint32_t open_burst(const void *opaque, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	const struct state *state = opaque;
	const IMB_MGR *manager = scratch->ipsec_mb;
	aes_gcm_enc_dec_t decrypt = state->long_key ? manager->gcm256_dec : manager->gcm128_dec;
	struct workspace *workspace = (struct workspace *)scratch->bytes;
	uint32_t failed = 0;

	for (unsigned int i = 0; i < count; i++) {
		const uint8_t *icv = frame_icv(frames[i]);

		/* A tag that is never written must not match. */
		workspace->tag[0] = ~icv[0];
		run(decrypt, state, workspace, frames[i], workspace->tag);
		failed |= icv_differs(icv, workspace->tag) << i;
	}
	return failed;
}

const struct macsec_kernel gcm_ipsec_mb = {
	.name = "ipsec-mb",
	.needs = CPU_SSE41 | CPU_AES | CPU_PCLMUL,
	.from_library = true,
	.state_bytes = sizeof(struct state),
	.expand = expand,
	.seal = seal_burst,
	.open = open_burst,
};
