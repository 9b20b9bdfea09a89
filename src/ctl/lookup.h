/* Finding at one end of a link an SA or a CAK of the other end. NULL means none. */
#ifndef MACSECD_CTL_LOOKUP_H
#define MACSECD_CTL_LOOKUP_H

#include "src/config/config.h"

const struct macsec_sa_params *find_an(const struct sc_config *sc, uint32_t an);
const struct macsec_sa_params *find_key(const struct sc_config *sc, const uint8_t *key);

/** The CAK that has the same name as @p key. */
const struct cak_config *find_ckn(const struct mka_config *mka, const struct cak_config *key);

#endif
