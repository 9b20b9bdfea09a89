/* ChaCha20-Poly1305 by intel-ipsec-mb, whose job API is faster than its direct calls. */
#include <intel-ipsec-mb.h>

#include "ciphers/chacha/chacha.h"

/** @return 1 if the library failed, and 0 if not. */
static uint32_t run_job(IMB_MGR *manager, const struct chacha_key *key,
			const struct macsec_frame *frame, bool sealing, uint8_t *icv)
{
	uint8_t nonce[KERNEL_NONCE_BYTES] = {0};
	IMB_JOB *job = IMB_GET_NEXT_JOB(manager);

	chacha_nonce(nonce, key, frame->pn);
	job->cipher_mode = IMB_CIPHER_CHACHA20_POLY1305;
	job->hash_alg = IMB_AUTH_CHACHA20_POLY1305;
	job->cipher_direction = sealing ? IMB_DIR_ENCRYPT : IMB_DIR_DECRYPT;
	job->chain_order = sealing ? IMB_ORDER_CIPHER_HASH : IMB_ORDER_HASH_CIPHER;
	job->enc_keys = job->dec_keys = key->key;
	job->key_len_in_bytes = CHACHA_KEY_BYTES;
	job->iv = nonce;
	job->iv_len_in_bytes = CHACHA_NONCE_BYTES;
	job->u.CHACHA20_POLY1305.aad = frame->data;
	job->u.CHACHA20_POLY1305.aad_len_in_bytes = frame->aad_bytes;
	job->src = job->dst = frame_text(frame);
	job->cipher_start_src_offset_in_bytes = job->hash_start_src_offset_in_bytes = 0;
	job->msg_len_to_cipher_in_bytes = job->msg_len_to_hash_in_bytes = frame->text_bytes;
	job->auth_tag_output = icv;
	job->auth_tag_output_len_in_bytes = MACSEC_ICV_BYTES;

	job = IMB_SUBMIT_JOB_NOCHECK(manager);
	if (!job)
		job = IMB_FLUSH_JOB(manager);
	return !job || job->status != IMB_STATUS_COMPLETED;
}

static uint32_t seal_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	uint32_t failed = 0;

	for (unsigned int i = 0; i < count; i++)
		failed |= run_job(scratch->ipsec_mb, state, frames[i], true, frame_icv(frames[i]))
			  << i;
	return failed;
}

static uint32_t open_burst(const void *state, struct macsec_frame *const frames[],
			   unsigned int count, struct macsec_scratch *scratch)
{
	uint8_t *icv = scratch->bytes;
	uint32_t failed = 0;

	for (unsigned int i = 0; i < count; i++) {
		failed |= run_job(scratch->ipsec_mb, state, frames[i], false, icv) << i;
		failed |= icv_differs(icv, frame_icv(frames[i])) << i;
	}
	return failed;
}

const struct macsec_kernel chacha_ipsec_mb = {
	.name = "ipsec-mb",
	.needs = CPU_AES | CPU_PCLMUL,
	.from_library = true,
	.state_bytes = sizeof(struct chacha_key),
	.expand = chacha_expand,
	.seal = seal_burst,
	.open = open_burst,
};
