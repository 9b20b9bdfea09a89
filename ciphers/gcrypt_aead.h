/* A burst through libgcrypt's AES-OCB or AES-GCM-SIV, with a 12-byte nonce that ends in the PN. */
#ifndef MACSEC_CIPHERS_GCRYPT_AEAD_H
#define MACSEC_CIPHERS_GCRYPT_AEAD_H

#include <gcrypt.h>

#include "ciphers/kernel.h"

struct gcrypt_aead {
	struct kernel_secret secret;
	enum gcry_cipher_modes mode; /**< OCB or GCM-SIV. */
};

bool gcrypt_aead_expand(struct gcrypt_aead *state, const struct kernel_secret *secret,
			enum gcry_cipher_modes mode);
kernel_burst gcrypt_aead_seal;
kernel_burst gcrypt_aead_open;

/** Seals or opens one message in place under a keyed @p cipher. Its tag follows its text. */
bool gcrypt_aead_message(gcry_cipher_hd_t cipher, enum gcry_cipher_modes mode, const uint8_t *nonce,
			 const struct macsec_frame *frame, bool sealing);

#endif
