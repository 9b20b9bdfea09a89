/* intel-ipsec-mb, through its direct calls and its burst API. Which is faster depends on size. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include <intel-ipsec-mb.h>

#include "ciphers/cpu.h"
#include "src/bench/rival.h"
#include "src/common/array.h"

enum {
	/* Later versions keep more powers of the hash key than this one's header has room for. */
	ANY_GCM_KEY_BYTES = 2048,
};

/* The places of AES-GCM's calls among a rival's functions. GMAC has three steps instead of two. */
enum function {
	EXPAND,
	SEAL,
	OPEN,
	GMAC_INIT = SEAL,
	GMAC_UPDATE,
	GMAC_FINISH,
};

struct hmac_state {
	uint8_t inner[IMB_SHA512_DIGEST_SIZE_IN_BYTES];
	uint8_t outer[IMB_SHA512_DIGEST_SIZE_IN_BYTES];
};

static bool expand_gcm(const struct rival *rival, void *state, const uint8_t *key)
{
	((aes_gcm_pre_t)rival->functions[EXPAND])(key, state);
	return true;
}

static void hash_padded_key(const struct rival *rival, uint8_t *hash, const uint8_t *key,
			    uint8_t pad)
{
	IMB_MGR *manager = rival->library;
	uint8_t block[IMB_SHA_512_BLOCK_SIZE];

	for (size_t i = 0; i < sizeof(block); i++)
		block[i] = pad ^ (i < MACSEC_MAX_KEY_BYTES ? key[i] : 0);
	(rival->algorithm == HMAC_SHA_256 ? manager->sha256_one_block
					  : manager->sha512_one_block)(block, hash);
}

static bool expand_hmac(const struct rival *rival, void *state, const uint8_t *key)
{
	struct hmac_state *hmac = state;

	hash_padded_key(rival, hmac->inner, key, 0x36);
	hash_padded_key(rival, hmac->outer, key, 0x5c);
	return true;
}

static unsigned int run_gcm(const struct rival *rival, struct message *messages, unsigned int count,
			    bool open)
{
	aes_gcm_enc_dec_t gcm = rival->functions[open ? OPEN : SEAL];
	struct gcm_context_data context;
	uint8_t tag[MACSEC_ICV_BYTES];
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++) {
		gcm(each->state, &context, each->text, each->text, each->text_bytes, each->nonce,
		    each->aad, each->aad_bytes, open ? tag : each->icv, sizeof(tag));
		failed += open && finish_tag(each, tag, true);
	}
	return failed;
}

static unsigned int run_gmac(const struct rival *rival, struct message *messages,
			     unsigned int count, bool open)
{
	aes_gmac_init_t init = rival->functions[GMAC_INIT];
	aes_gmac_update_t update = rival->functions[GMAC_UPDATE];
	aes_gmac_finalize_t finish = rival->functions[GMAC_FINISH];
	struct gcm_context_data context;
	uint8_t tag[MACSEC_ICV_BYTES];
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++) {
		init(each->state, &context, each->nonce, AEAD_IV_BYTES);
		update(each->state, &context, each->aad, each->aad_bytes);
		finish(each->state, &context, open ? tag : each->icv, sizeof(tag));
		failed += open && finish_tag(each, tag, true);
	}
	return failed;
}

static unsigned int run_chacha(const struct rival *rival, struct message *messages,
			       unsigned int count, bool open)
{
	IMB_MGR *manager = rival->library;
	chacha_poly_enc_dec_update_t update = open ? manager->chacha20_poly1305_dec_update
						   : manager->chacha20_poly1305_enc_update;
	struct chacha20_poly1305_context_data context;
	uint8_t tag[MACSEC_ICV_BYTES];
	unsigned int failed = 0;

	for (struct message *each = messages; each < messages + count; each++) {
		manager->chacha20_poly1305_init(each->state, &context, each->nonce, each->aad,
						each->aad_bytes);
		update(each->state, &context, each->text, each->text, each->text_bytes);
		manager->chacha20_poly1305_finalize(&context, open ? tag : each->icv, sizeof(tag));
		failed += open && finish_tag(each, tag, true);
	}
	return failed;
}

static void describe_aead(IMB_JOB *job, enum algorithm algorithm, const struct message *message)
{
	bool chacha = algorithm == CHACHA20_POLY1305;

	job->cipher_mode = chacha ? IMB_CIPHER_CHACHA20_POLY1305 : IMB_CIPHER_GCM;
	job->hash_alg = chacha ? IMB_AUTH_CHACHA20_POLY1305 : IMB_AUTH_AES_GMAC;
	job->enc_keys = job->dec_keys = message->state;
	job->key_len_in_bytes = algorithm == AES_128_GCM ? 16 : 32;
	job->src = job->dst = message->text;
	job->msg_len_to_cipher_in_bytes = job->msg_len_to_hash_in_bytes = message->text_bytes;
	job->iv = message->nonce;
	job->iv_len_in_bytes = AEAD_IV_BYTES;
	job->u.GCM.aad = message->aad; /* u.CHACHA20_POLY1305 has the same layout. */
	job->u.GCM.aad_len_in_bytes = message->aad_bytes;
	job->auth_tag_output_len_in_bytes = MACSEC_ICV_BYTES;
}

static void describe_hmac(IMB_JOB *job, enum algorithm algorithm, const struct message *message)
{
	const struct hmac_state *state = message->state;
	bool narrow = algorithm == HMAC_SHA_256;

	job->cipher_mode = IMB_CIPHER_NULL;
	job->hash_alg = narrow ? IMB_AUTH_HMAC_SHA_256 : IMB_AUTH_HMAC_SHA_512;
	job->src = message->aad - MAC_NONCE_BYTES;
	job->msg_len_to_hash_in_bytes = MAC_NONCE_BYTES + message->aad_bytes;
	job->u.HMAC._hashed_auth_key_xor_ipad = state->inner;
	job->u.HMAC._hashed_auth_key_xor_opad = state->outer;
	job->auth_tag_output_len_in_bytes = narrow ? 16 : 32; /* The shortest that it gives. */
}

static inline void describe_job(IMB_JOB *job, const struct rival *rival,
				const struct message *message, bool open)
{
	if (rival->expand == expand_hmac)
		describe_hmac(job, rival->algorithm, message);
	else
		describe_aead(job, rival->algorithm, message);
	job->cipher_direction = open ? IMB_DIR_DECRYPT : IMB_DIR_ENCRYPT;
	job->chain_order = open ? IMB_ORDER_HASH_CIPHER : IMB_ORDER_CIPHER_HASH;
	job->cipher_start_src_offset_in_bytes = 0;
	job->hash_start_src_offset_in_bytes = 0;
#if IMB_VERSION_NUM >= IMB_VERSION(1, 4, 0)
	memcpy(job->suite_id, rival->sessions[open], sizeof(job->suite_id));
#endif
}

/* From version 1.4 on a burst job needs a session, which its user would set up only once. */
static void set_sessions(struct rival *rival)
{
#if IMB_VERSION_NUM >= IMB_VERSION(1, 4, 0)
	uint8_t bytes[MAC_NONCE_BYTES + sizeof(struct hmac_state)];
	const struct message message = {.aad = bytes + MAC_NONCE_BYTES, .state = bytes};

	for (int open = 0; open <= 1; open++) {
		IMB_JOB job = {0};

		describe_job(&job, rival, &message, open);
		imb_set_session(rival->library, &job);
		memcpy(rival->sessions[open], job.suite_id, sizeof(job.suite_id));
	}
#else
	(void)rival;
#endif
}

static unsigned int run_burst(const struct rival *rival, struct message *messages,
			      unsigned int count, bool open)
{
	IMB_MGR *manager = rival->library;
	IMB_JOB *jobs[MACSEC_BURST_MAX];
	uint8_t tags[MACSEC_BURST_MAX][2 * MACSEC_ICV_BYTES];

	if (IMB_GET_NEXT_BURST(manager, count, jobs) != count)
		return count;
	for (unsigned int i = 0; i < count; i++) {
		describe_job(jobs[i], rival, &messages[i], open);
		jobs[i]->auth_tag_output = open ? tags[i] : messages[i].icv;
	}

	unsigned int failed = count - IMB_SUBMIT_BURST_NOCHECK(manager, count, jobs);

	if (failed)
		failed -= IMB_FLUSH_BURST(manager, failed, jobs);
	for (unsigned int i = 0; open && i < count; i++)
		failed += finish_tag(&messages[i], tags[i], true);
	return failed;
}

static void add_calls(struct rivals *rivals, const char *library, struct rival rival, bool encrypt)
{
	const IMB_MGR *manager = rival.library;
	const bool gcm = rival.expand == expand_gcm, narrow = rival.algorithm == AES_128_GCM;

	rival.version = imb_get_version_str();
	rival.functions[EXPAND] = narrow ? manager->gcm128_pre : manager->gcm256_pre;
	rival.functions[SEAL] = narrow ? manager->gcm128_enc : manager->gcm256_enc;
	rival.functions[OPEN] = narrow ? manager->gcm128_dec : manager->gcm256_dec;
	rival.run = run_burst;
	set_sessions(&rival);
	rivals_add(rivals, library, "burst", rival);
	rival.run = gcm ? run_gcm : run_chacha;
	if (rival.expand != expand_hmac)
		rivals_add(rivals, library, "direct", rival);
	rival.functions[GMAC_INIT] = narrow ? manager->gmac128_init : manager->gmac256_init;
	rival.functions[GMAC_UPDATE] = narrow ? manager->gmac128_update : manager->gmac256_update;
	rival.functions[GMAC_FINISH] =
		narrow ? manager->gmac128_finalize : manager->gmac256_finalize;
	rival.run = run_gmac;
	if (gcm && !encrypt)
		rivals_add(rivals, library, "gmac", rival);
}

void rivals_add_ipsec_mb(struct rivals *rivals, enum algorithm algorithm, bool encrypt)
{
	const unsigned int needs = CPU_AES | CPU_PCLMUL;
	static IMB_MGR *best, *sse; /* SSE is sometimes the faster on short frames. */
	struct rival rival = {.algorithm = algorithm};

	if (algorithm == AES_128_GCM || algorithm == AES_256_GCM) {
		rival.expand = expand_gcm;
		rival.state_bytes = sizeof(struct gcm_key_data);
	} else if (algorithm == HMAC_SHA_256 || algorithm == HMAC_SHA_512) {
		rival.expand = expand_hmac;
		rival.state_bytes = sizeof(struct hmac_state);
	} else if (algorithm != CHACHA20_POLY1305) {
		return;
	}
	if ((cpu_features() & needs) != needs)
		return;
	if (!best && (best = alloc_mb_mgr(0)))
		init_mb_mgr_auto(best, NULL);
	if (!sse && (sse = alloc_mb_mgr(0)))
		init_mb_mgr_sse(sse);
	if ((rival.library = best))
		add_calls(rivals, "ipsec-mb", rival, encrypt);
	if ((rival.library = sse))
		add_calls(rivals, "ipsec-mb-sse", rival, encrypt);
}

/* @p stems names the rival's functions, without their key size and instruction set. */
static bool look_up(struct rival *rival, void *library, const char *const stems[],
		    const char *instructions)
{
	for (size_t i = 0; i < ARRAY_SIZE(rival->functions) && stems[i]; i++) {
		char name[64];

		snprintf(name, sizeof(name), "%s_%d_%s", stems[i],
			 rival->algorithm == AES_128_GCM ? 128 : 256, instructions);
		if (!(rival->functions[i] = dlsym(library, name)))
			return false;
	}
	return true;
}

/* A manager's layout changes between versions, so another offers only what it exports by name. */
void rivals_add_ipsec_mb_by_name(struct rivals *rivals, enum algorithm algorithm, void *library,
				 bool encrypt)
{
	static const char *const gcm[] = {"aes_gcm_pre", "aes_gcm_enc", "aes_gcm_dec", NULL};
	static const char *const gmac[] = {"aes_gcm_pre", "imb_aes_gmac_init",
					   "imb_aes_gmac_update", "imb_aes_gmac_finalize"};
	static const struct {
		const char *name;
		unsigned int needs;
	} sets[] = {
		{"vaes_avx512", CPU_AVX512 | CPU_VAES | CPU_VPCLMUL},
		{"vaes_avx2", CPU_AVX2 | CPU_VAES | CPU_VPCLMUL},
		{"avx_gen4", CPU_AVX2},
		{"sse", 0},
	};
	typeof(imb_get_version_str) *version = dlsym(library, "imb_get_version_str");
	struct rival rival = {.algorithm = algorithm,
			      .version = version(),
			      .state_bytes = ANY_GCM_KEY_BYTES,
			      .expand = expand_gcm};
	char name[32], gmac_name[32];

	if (algorithm != AES_128_GCM && algorithm != AES_256_GCM)
		return;
	snprintf(name, sizeof(name), "ipsec-mb-%s", rival.version);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		const unsigned int needs = sets[i].needs | CPU_AES | CPU_PCLMUL;

		if ((cpu_features() & needs) != needs)
			continue;
		rival.run = run_gcm;
		if (look_up(&rival, library, gcm, sets[i].name))
			rivals_add(rivals, name, sets[i].name, rival);
		rival.run = run_gmac;
		snprintf(gmac_name, sizeof(gmac_name), "%s-gmac", sets[i].name);
		if (!encrypt && look_up(&rival, library, gmac, sets[i].name))
			rivals_add(rivals, name, gmac_name, rival);
	}
}
