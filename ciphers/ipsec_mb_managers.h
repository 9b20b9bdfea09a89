/* What intel-ipsec-mb needs for each thread, in a build that has the library. */
#ifndef MACSEC_CIPHERS_IPSEC_MB_MANAGERS_H
#define MACSEC_CIPHERS_IPSEC_MB_MANAGERS_H

#include "ciphers/kernel.h"

#ifdef HAVE_IPSEC_MB
/** They come from secret_alloc(). @return false if memory is short. */
bool ipsec_mb_add_managers(struct macsec_scratch *scratch);
#else
#define ipsec_mb_add_managers(scratch) true
#endif

#endif
