/* The counters of one SA or one SC. */
#ifndef MACSEC_SECY_TALLY_H
#define MACSEC_SECY_TALLY_H

#include <macsec/frame.h>

/** Read them with shared_read(). Those of a good frame share a cache line. */
struct tally {
	_Alignas(64) uint64_t octets_validated;
	uint64_t octets_decrypted;
	uint64_t frames[MACSEC_IN_OVERRUN + 1]; /**< By verdict. */
	uint64_t serial; /**< Tells it from an earlier one of the same SCI and AN. */
};

/** A number that no other tally has. */
uint64_t tally_serial(void);

#endif
