/* BLAKE2s in plain C: one lane. OpenSSL has it too, but allocates memory to key it. */
#include "ciphers/kernel.h"
#include "ciphers/unrolled.h"

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "words are loaded as they lie in memory");

#define LANES 1
typedef uint32_t vector;

STEP vector vector_rotate_right(vector value, unsigned int bits)
{
	return value >> bits | value << (32 - bits);
}

STEP void vector_load_blocks(vector message[16], const uint8_t *const block[LANES])
{
	memcpy(message, block[0], 16 * sizeof(vector));
}

#include "ciphers/blake2/blake2s.h"

bool blake2s_expand(void *state, const struct kernel_secret *secret)
{
	struct blake2s_key *key = state;
	uint8_t padded[BLOCK_BYTES] = {0};
	struct hashes hashes = {.counter.all = BLOCK_BYTES, .block = {padded}};

	memcpy(padded, secret->key, secret->key_bytes);
	memcpy(hashes.chain, initial_chain, sizeof(initial_chain));
	/* The parameter block: depth and fan-out 1, then the lengths of key and digest. */
	hashes.chain[0].all ^= 0x01010000 | secret->key_bytes << 8 | MACSEC_ICV_BYTES;
	compress(&hashes);
	memcpy(key->chain, hashes.chain, sizeof(key->chain));
	mac_nonce_init(&key->nonce, secret);
	explicit_bzero(padded, sizeof(padded));
	explicit_bzero(&hashes, sizeof(hashes));
	return true;
}

uint32_t blake2s_one_by_one(const void *state, struct macsec_frame *const frames[],
			    unsigned int count, uint8_t icvs[][MACSEC_ICV_BYTES],
			    struct macsec_scratch *scratch)
{
	(void)scratch;
	hash_in_lanes(state, frames, count, icvs);
	return 0;
}

MAC_SEAL_AND_OPEN(blake2s_one_by_one)

const struct macsec_kernel blake2s_portable = {
	.name = "portable",
	.state_bytes = sizeof(struct blake2s_key),
	.expand = blake2s_expand,
	.seal = blake2s_one_by_one_seal,
	.open = blake2s_one_by_one_open,
};
