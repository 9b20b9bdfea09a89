/*
 * The SecTAG (802.1AE 9.3):
 *
 *     DA(6) SA(6) | 88 E5 | TCI+AN | SL | PN(4) | SCI(8, if SC) | Secure Data | ICV(16)
 */
#ifndef MACSEC_SECY_SECTAG_H
#define MACSEC_SECY_SECTAG_H

#include <macsec/frame.h>

#include "src/common/bytes.h"
#include "src/common/ethernet.h"

enum {
	ETHERTYPE_MACSEC = 0x88e5,

	TCI_AT = 14,
	SHORT_LENGTH_AT = 15,
	PN_AT = 16,
	SCI_AT = 20,

	SECTAG_BYTES = 8,
	SCI_BYTES = 8,
	SHORT_LENGTH_LIMIT = 48, /**< SL holds the length of Secure Data below this, else 0. */
};

enum tci {
	TCI_VERSION = 0x80,
	TCI_END_STATION = 0x40,
	TCI_SCI = 0x20,
	TCI_SINGLE_COPY = 0x10,
	TCI_ENCRYPTED = 0x08,
	TCI_CHANGED = 0x04,
	TCI_AN = 0x03,
	TCI_USUAL = TCI_SCI | TCI_ENCRYPTED | TCI_CHANGED,
};

/* For a loop that is called once with the usual settings as constants, and once with any. */
#define SPECIALISED static inline __attribute__((always_inline))

static inline uint32_t sectag_bytes(unsigned int tci)
{
	return SECTAG_BYTES + (tci & TCI_SCI ? SCI_BYTES : 0);
}

/** 9.9: with ES, the SCI is the source address and port 1, or port 0 under SCB. */
static inline uint64_t end_station_sci(const uint8_t *frame, unsigned int tci)
{
	return (load_be64(frame + SOURCE_AT) & ~UINT64_C(0xffff)) | !(tci & TCI_SINGLE_COPY);
}

/** Splits a tagged frame into what the cipher only authenticates, and what it also encrypts. */
static inline void divide_user_data(struct macsec_frame *frame, unsigned int flags, unsigned int an,
				    uint32_t user_bytes, uint32_t offset)
{
	uint32_t readable = flags & TCI_ENCRYPTED && offset <= user_bytes ? offset : user_bytes;

	frame->tci = flags | an;
	frame->user_bytes = user_bytes;
	frame->aad_bytes = ADDRESSES_BYTES + sectag_bytes(flags) + readable;
	frame->text_bytes = user_bytes - readable;
}

/** Sets what later passes read of a frame that has no SecTAG, or gets none. */
static inline void frame_without_sectag(struct macsec_frame *frame)
{
	frame->sa = NULL;
	frame->tci = 0;
	frame->user_bytes = 0;
}

#endif
