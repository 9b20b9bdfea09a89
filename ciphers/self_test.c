#include "ciphers/self_test.h"

#include <pthread.h>
#include <stdlib.h>

#include <sodium.h>

#include "ciphers/key.h"
#include "ciphers/suites.h"

/* tests/model/self_test.py builds the same frames, and prints this table. */
static const struct {
	const struct macsec_suite *suite;
	uint64_t digest;
} answers[] = {
	{&suite_gcm_aes_128, 0x1bba996482791c69},
	{&suite_gcm_aes_256, 0xb37f2025d5497cc9},
	{&suite_gcm_aes_xpn_128, 0x1780e9dcddb949c9},
	{&suite_gcm_aes_xpn_256, 0xe818a4b7c8f13266},
	{&suite_chacha20_poly1305, 0x285a89f80175b8f3},
	{&suite_aegis_128, 0x4a14ca8622cbd670},
	{&suite_aegis_128l, 0xe470d83c1a677acd},
	{&suite_aegis_128x2, 0xfadf97bfe97ffd9d},
	{&suite_aegis_256, 0xa9e51af7bc2fb91d},
	{&suite_morus_640, 0xa1bd6fd30af09af5},
	{&suite_morus_1280, 0x81cec541b953aeef},
	{&suite_ascon_aead128, 0x017a5571c590be36},
	{&suite_xsalsa20_poly1305, 0xe7025fc6ff7e813c},
	{&suite_siphash_2_4, 0x74d1fc66117eb2bc},
	{&suite_blake2b, 0x31bfb5a420f444bf},
	{&suite_blake2s, 0x58322da482408b9d},
	{&suite_skein_512, 0xb47cceed4efb653a},
	{&suite_hmac_sha_256, 0x579e87a9b0d2c191},
	{&suite_hmac_sha_512, 0x1f236d673fddc496},
	{&suite_gcm_siv_aes_256, 0xf8598c48a8dc7612},
	{&suite_ocb_aes_128, 0xa0ccc8665176f69d},
};

/* Uniform bursts fill every lane. The mixed one has each layout, and a counter past 255 blocks. */
static const struct run {
	uint16_t burst, frames, aad_bytes, text_bytes;
} runs[] = {
	{0, 32, 28, 48}, {1, 9, 28, 578}, {2, 9, 76, 0},   {3, 1, 20, 1}, {3, 2, 28, 1502},
	{3, 1, 1530, 0}, {3, 3, 20, 113}, {3, 1, 58, 255}, {3, 1, 78, 7}, {3, 1, 28, 4200},
};

enum {
	BURSTS = 4,
	BURST_BYTES = 12288,
	SCI_AT = 20,
};

static const uint64_t sci = 0x02000000000a0001;

struct trial {
	const struct macsec_suite *suite;
	struct key *key;
	struct macsec_scratch *scratch;
	uint64_t next_pn;
	uint64_t digest;
	unsigned int count;
	size_t used_bytes;
	struct macsec_frame frames[MACSEC_BURST_MAX];
	struct macsec_frame *burst[MACSEC_BURST_MAX];
	uint8_t plain[BURST_BYTES];
	uint8_t bytes[BURST_BYTES];
};

static void count_from(uint8_t *bytes, size_t length, unsigned int first)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = (first + i) % 251;
}

static void add_frame(struct trial *trial, const struct run *run)
{
	bool encrypts = trial->suite->standing != MACSEC_STANDING_INTEGRITY_ONLY;
	struct macsec_frame *frame = &trial->frames[trial->count];
	size_t length = run->aad_bytes + run->text_bytes;
	uint64_t wire_sci = htobe64(sci);

	frame->data = trial->bytes + trial->used_bytes;
	frame->text_bytes = encrypts ? run->text_bytes : 0;
	frame->aad_bytes = length - frame->text_bytes;
	frame->pn = trial->next_pn++;
	count_from(frame->data, length, trial->count);
	if (run->aad_bytes > SCI_AT)
		memcpy(frame->data + SCI_AT, &wire_sci, sizeof(wire_sci));
	trial->burst[trial->count++] = frame;
	trial->used_bytes += length + MACSEC_ICV_BYTES;
}

/* The last frame is forged: it alone must fail, and all before it must be as they were. */
static bool opens(struct trial *trial, bool as_mixed)
{
	const struct key *key = trial->key;
	const void *states[MACSEC_BURST_MAX];
	unsigned int last = trial->count - 1;

	for (unsigned int i = 0; i < MACSEC_BURST_MAX; i++)
		states[i] = key->state;
	trial->bytes[trial->used_bytes - 1] ^= 0x80;

	const uint32_t failed = as_mixed
					? keys_open(key->kernel, states, trial->burst, trial->count,
						    false, trial->scratch)
					: key_open(key, trial->burst, trial->count, trial->scratch);

	if (failed != UINT32_C(1) << last)
		return false;
	for (const struct macsec_frame *frame = trial->frames; frame < trial->frames + last;
	     frame++)
		if (memcmp(frame->data, trial->plain + (frame->data - trial->bytes),
			   frame->aad_bytes + frame->text_bytes) != 0)
			return false;
	return true;
}

static bool try_burst(struct trial *trial, unsigned int burst)
{
	static const uint8_t hash_key[crypto_shorthash_KEYBYTES];
	uint64_t digest;

	trial->count = 0;
	trial->used_bytes = 0;
	for (const struct run *run = runs; run < runs + sizeof(runs) / sizeof(*runs); run++)
		for (unsigned int i = 0; run->burst == burst && i < run->frames; i++)
			add_frame(trial, run);
	memcpy(trial->plain, trial->bytes, trial->used_bytes);
	if (key_seal(trial->key, trial->burst, trial->count, trial->scratch) != 0)
		return false;
	crypto_shorthash((uint8_t *)&digest, trial->bytes, trial->used_bytes, hash_key);
	trial->digest ^= le64toh(digest);
	if (!opens(trial, false))
		return false;
	return !trial->key->kernel->open_mixed ||
	       (key_seal(trial->key, trial->burst, trial->count, trial->scratch) == 0 &&
		opens(trial, true));
}

static bool gives_known_answer(struct trial *trial)
{
	/* The PN carries during the last burst, into its upper half if it has one. */
	trial->next_pn = (UINT64_C(1) << trial->suite->pn_bits / 2) - 54;
	for (unsigned int burst = 0; burst < BURSTS; burst++)
		if (!try_burst(trial, burst))
			return false;
	for (size_t i = 0; i < sizeof(answers) / sizeof(*answers); i++)
		if (answers[i].suite->id == trial->suite->id)
			return trial->digest == answers[i].digest;
	return false;
}

/** @return false if the test could not be set up, which says nothing about the kernel. */
static bool run_test(const struct macsec_suite *suite, const struct macsec_kernel *kernel,
		     bool *passed)
{
	struct macsec_sa_params params = {.ssci = 0x01020304};
	struct trial *trial = calloc(1, sizeof(*trial));

	if (!trial)
		return false;
	count_from(params.key, sizeof(params.key), 100);
	count_from(params.salt, sizeof(params.salt), 200);
	trial->suite = suite;
	trial->key = key_create(suite, kernel, sci, &params);
	trial->scratch = macsec_scratch_create();

	bool ready = trial->key && trial->scratch;

	*passed = ready && gives_known_answer(trial);
	macsec_scratch_destroy(trial->scratch);
	key_destroy(trial->key);
	free(trial);
	return ready;
}

bool self_test_passes(const struct macsec_suite *suite, const struct macsec_kernel *kernel)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct {
		uint64_t suite_id;
		const struct macsec_kernel *kernel;
		bool passed;
	} results[256];
	static size_t count;
	bool passed = false;
	size_t i = 0;

	pthread_mutex_lock(&lock);
	while (i < count && (results[i].suite_id != suite->id || results[i].kernel != kernel))
		i++;
	if (i < count) {
		passed = results[i].passed;
	} else if (run_test(suite, kernel, &passed) && count < sizeof(results) / sizeof(*results)) {
		results[count].suite_id = suite->id;
		results[count].kernel = kernel;
		results[count++].passed = passed;
	}
	pthread_mutex_unlock(&lock);
	return passed;
}
