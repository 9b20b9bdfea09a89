/* The libraries' bare calls, each at its best: keys expanded and nonces written beforehand. */
#ifndef MACSECD_BENCH_RIVAL_H
#define MACSECD_BENCH_RIVAL_H

#include <macsec/suite.h>

#include "src/common/fault.h"

enum {
	MAX_RIVALS = 20,
	MAC_NONCE_BYTES = 16,
	AEAD_IV_BYTES = 12,
};

/** What libraries call a suite's cipher. */
enum algorithm {
	NO_ALGORITHM,
	AES_128_GCM,
	AES_256_GCM,
	AES_256_GCM_SIV,
	AES_128_OCB,
	CHACHA20_POLY1305,
	XSALSA20_POLY1305,
	AEGIS_128L,
	AEGIS_256,
	SIPHASH,
	BLAKE2B,
	BLAKE2S,
	HMAC_SHA_256,
	HMAC_SHA_512,
};

/** For a MAC, the nonce also lies just before aad, so that one call covers both. */
struct message {
	_Alignas(32) uint8_t nonce[32];
	uint8_t *aad, *text, *icv; /**< There is room for a 32-byte tag. */
	size_t aad_bytes, text_bytes;
	void *state;
};

struct rival {
	char name[48];
	const char *version; /**< Of its library. */
	enum algorithm algorithm;
	bool own_tag; /**< Its ciphertext is the suite's, but not its tag. */
	size_t state_bytes;
	/** Fills the zeroed, aligned state. NULL if the state is the key itself. */
	bool (*expand)(const struct rival *rival, void *state, const uint8_t *key);
	void (*release)(void *state); /**< May be NULL. */
	/** Seals or opens at most a burst. @return How many messages failed. */
	unsigned int (*run)(const struct rival *rival, struct message *messages, unsigned int count,
			    bool open);
	void *library;
	void *functions[4];
	uint32_t sessions[2][2]; /**< What ipsec-mb's burst jobs need, for sealing and opening. */
};

struct rivals {
	size_t count;
	struct rival list[MAX_RIVALS];
};

/** Call it once. Each path that is not NULL adds a second version of that library. */
bool rivals_load(const char *sodium_path, const char *ipsec_mb_path, struct fault *fault);

/** @p encrypt tells whether the messages will have any text. */
void rivals_find(struct rivals *rivals, const struct macsec_suite *suite, bool encrypt);

/* Between rivals.c and each library's file. */

void rivals_add(struct rivals *rivals, const char *library, const char *variant,
		struct rival rival);
void rivals_add_ipsec_mb(struct rivals *rivals, enum algorithm algorithm, bool encrypt);
void rivals_add_ipsec_mb_by_name(struct rivals *rivals, enum algorithm algorithm, void *library,
				 bool encrypt);
void rivals_add_gcrypt(struct rivals *rivals, enum algorithm algorithm);
void rivals_add_openssl(struct rivals *rivals, enum algorithm algorithm);
void rivals_add_sodium(struct rivals *rivals, enum algorithm algorithm, void *library,
		       bool encrypt);

/** Stores a computed tag, or compares it when opening. @return 1 if it differs. */
static inline unsigned int finish_tag(const struct message *message, const uint8_t *tag, bool open)
{
	if (open)
		return __builtin_memcmp(message->icv, tag, MACSEC_ICV_BYTES) != 0;
	__builtin_memcpy(message->icv, tag, MACSEC_ICV_BYTES);
	return 0;
}

#endif
