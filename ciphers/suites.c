#include "ciphers/suites.h"

#include <strings.h>

static const struct macsec_suite *const suites[] = {
	&suite_gcm_aes_128,     &suite_gcm_aes_256,       &suite_gcm_aes_xpn_128,
	&suite_gcm_aes_xpn_256, &suite_chacha20_poly1305, &suite_xsalsa20_poly1305,
	&suite_aegis_128l,      &suite_aegis_128x2,       &suite_aegis_128,
	&suite_aegis_256,       &suite_ascon_aead128,     &suite_siphash_2_4,
	&suite_blake2b,         &suite_blake2s,           &suite_skein_512,
	&suite_hmac_sha_256,    &suite_hmac_sha_512,      &suite_morus_640,
	&suite_morus_1280,      &suite_gcm_siv_aes_256,   &suite_ocb_aes_128,
};

const struct macsec_suite *macsec_suite_at(size_t index)
{
	return index < sizeof(suites) / sizeof(suites[0]) ? suites[index] : NULL;
}

const struct macsec_suite *macsec_suite_find(const char *name)
{
	const struct macsec_suite *suite;

	for (size_t i = 0; (suite = macsec_suite_at(i)); i++)
		if (strcasecmp(suite->name, name) == 0)
			break;
	return suite;
}
