#include "src/ctl/lookup.h"

#include <string.h>

#include <sodium.h>

const struct macsec_sa_params *find_an(const struct sc_config *sc, uint32_t an)
{
	for (size_t i = 0; i < sc->sa_count; i++)
		if (sc->sas[i].an == an)
			return &sc->sas[i];
	return NULL;
}

const struct macsec_sa_params *find_key(const struct sc_config *sc, const uint8_t *key)
{
	for (size_t i = 0; i < sc->sa_count; i++)
		if (sodium_memcmp(sc->sas[i].key, key, MACSEC_MAX_KEY_BYTES) == 0)
			return &sc->sas[i];
	return NULL;
}

const struct cak_config *find_ckn(const struct mka_config *mka, const struct cak_config *key)
{
	for (size_t i = 0; i < mka->key_count; i++)
		if (mka->keys[i].ckn_bytes == key->ckn_bytes &&
		    memcmp(mka->keys[i].ckn, key->ckn, key->ckn_bytes) == 0)
			return &mka->keys[i];
	return NULL;
}
