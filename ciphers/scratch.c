#include <openssl/evp.h>

#include "ciphers/ipsec_mb_managers.h"
#include "ciphers/secret.h"

struct macsec_scratch *macsec_scratch_create(void)
{
	struct macsec_scratch *scratch = secret_alloc(sizeof(*scratch));

	if (!scratch)
		return NULL;
	scratch->openssl = EVP_CIPHER_CTX_new();
	if (!scratch->openssl || !ipsec_mb_add_managers(scratch)) {
		macsec_scratch_destroy(scratch);
		return NULL;
	}
	return scratch;
}

void scratch_wipe(struct macsec_scratch *scratch)
{
	explicit_bzero(scratch->bytes, sizeof(scratch->bytes));
}

void macsec_scratch_destroy(struct macsec_scratch *scratch)
{
	if (!scratch)
		return;
	if (scratch->ipsec_mb_sha_256 != scratch->ipsec_mb)
		secret_free(scratch->ipsec_mb_sha_256);
	secret_free(scratch->ipsec_mb);
	EVP_CIPHER_CTX_free(scratch->openssl);
	secret_free(scratch);
}
