/* HMAC on intel-ipsec-mb, which hashes several frames side by side in vector lanes. */
#define NO_COMPAT_IMB_API_053 /* Its old names clash with those of OpenSSL. */
#include <intel-ipsec-mb.h>

#include "ciphers/hmac/kernels.h"
#include "ciphers/longest_first.h"

enum {
	MESSAGES_BYTES = 16 * 9100, /* A jumbo frame for each lane, tagged and with a nonce. */
	FEWEST_FOR_LANES = 4, /* Empty lanes cost as much as full ones, so fewer go to OpenSSL. */
};

struct batch {
	IMB_JOB jobs[MACSEC_BURST_MAX];
	uint8_t digests[MACSEC_BURST_MAX][SHA512_DIGEST_LENGTH / 2];
	/* The library wants nonce and frame in one piece, so they are copied together. */
	uint8_t messages[MESSAGES_BYTES];
};

_Static_assert(sizeof(struct batch) <= KERNEL_SCRATCH_BYTES, "a batch lives in the scratch memory");
_Static_assert(MAC_NONCE_BYTES + MACSEC_MAX_FRAME_BYTES <= MESSAGES_BYTES,
	       "any one frame must fit");

static void describe(IMB_JOB *job, IMB_HASH_ALG algorithm, const struct hmac_key *key,
		     const uint8_t *message, size_t bytes, uint8_t *digest)
{
	job->hash_alg = algorithm;
	job->src = message;
	job->hash_start_src_offset_in_bytes = 0;
	job->msg_len_to_hash_in_bytes = bytes;
	job->auth_tag_output = digest;
	/* The library cuts a digest to half its length, as IPsec does, but no further. */
	job->auth_tag_output_len_in_bytes =
		(algorithm == IMB_AUTH_HMAC_SHA_256 ? SHA256_DIGEST_LENGTH : SHA512_DIGEST_LENGTH) /
		2;
	/* Both of OpenSSL's contexts begin with the chaining words, in the form wanted here. */
	job->u.HMAC._hashed_auth_key_xor_ipad = (const uint8_t *)&key->inner;
	job->u.HMAC._hashed_auth_key_xor_opad = (const uint8_t *)&key->outer;
}

static uint32_t hmac(IMB_MGR *manager, IMB_HASH_ALG algorithm, const struct hmac_key *key,
		     struct macsec_frame *const frames[], unsigned int count,
		     uint8_t icvs[][MACSEC_ICV_BYTES], struct batch *batch)
{
	uint8_t order[MACSEC_BURST_MAX];
	bool succeeded = true;

	longest_first(order, frames, count);
	for (unsigned int done = 0; done < count;) {
		unsigned int jobs = 0;

		for (size_t used = 0; done < count; done++) {
			const struct macsec_frame *frame = frames[order[done]];
			size_t bytes = MAC_NONCE_BYTES + frame->aad_bytes;
			uint8_t *message = batch->messages + used;

			used += bytes;
			if (used > MESSAGES_BYTES)
				break;
			mac_nonce_write(message, &key->nonce, frame->pn);
			memcpy(message + MAC_NONCE_BYTES, frame->data, frame->aad_bytes);
			describe(&batch->jobs[jobs++], algorithm, key, message, bytes,
				 batch->digests[order[done]]);
		}
		/* If another batch follows, it takes the jobs that would not fill the lanes. */
		if (done < count && jobs > FEWEST_FOR_LANES) {
			done -= jobs % FEWEST_FOR_LANES;
			jobs -= jobs % FEWEST_FOR_LANES;
		}
		succeeded &= IMB_SUBMIT_HASH_BURST(manager, batch->jobs, jobs, algorithm) == jobs;
	}
	for (unsigned int i = 0; i < count; i++)
		memcpy(icvs[i], batch->digests[i], MACSEC_ICV_BYTES);
	return succeeded ? 0 : UINT32_MAX >> (MACSEC_BURST_MAX - count);
}

static uint32_t sha_256(const void *state, struct macsec_frame *const frames[], unsigned int count,
			uint8_t icvs[][MACSEC_ICV_BYTES], struct macsec_scratch *scratch)
{
	/* The SHA instructions run two frames at a time; without them it takes up to eight. */
	if (count < (scratch->ipsec_mb_sha_256 == scratch->ipsec_mb ? FEWEST_FOR_LANES : 2))
		return hmac_sha_256_one_by_one(state, frames, count, icvs, scratch);
	return hmac(scratch->ipsec_mb_sha_256, IMB_AUTH_HMAC_SHA_256, state, frames, count, icvs,
		    (void *)scratch->bytes);
}

MAC_SEAL_AND_OPEN(sha_256)

const struct macsec_kernel hmac_sha_256_ipsec_mb = {
	.name = "ipsec-mb",
	.needs = CPU_AES | CPU_PCLMUL,
	.from_library = true,
	.state_bytes = sizeof(struct hmac_key),
	.expand = hmac_sha_256_expand,
	.seal = sha_256_seal,
	.open = sha_256_open,
};

static uint32_t sha_512(const void *state, struct macsec_frame *const frames[], unsigned int count,
			uint8_t icvs[][MACSEC_ICV_BYTES], struct macsec_scratch *scratch)
{
	if (count < FEWEST_FOR_LANES)
		return hmac_sha_512_one_by_one(state, frames, count, icvs, scratch);
	return hmac(scratch->ipsec_mb, IMB_AUTH_HMAC_SHA_512, state, frames, count, icvs,
		    (void *)scratch->bytes);
}

MAC_SEAL_AND_OPEN(sha_512)

const struct macsec_kernel hmac_sha_512_ipsec_mb = {
	.name = "ipsec-mb",
	.needs = CPU_AES | CPU_PCLMUL,
	.from_library = true,
	.state_bytes = sizeof(struct hmac_key),
	.expand = hmac_sha_512_expand,
	.seal = sha_512_seal,
	.open = sha_512_open,
};
