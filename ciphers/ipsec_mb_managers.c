#include "ciphers/ipsec_mb_managers.h"

#include <intel-ipsec-mb.h>

#include "ciphers/secret.h"

/* A manager's lanes hold HMAC's keyed states while it works. */
static IMB_MGR *create_manager(void)
{
	void *memory = secret_alloc(imb_get_mb_mgr_size());

	return memory ? imb_set_pointers_mb_mgr(memory, 0, 1) : NULL;
}

bool ipsec_mb_add_managers(struct macsec_scratch *scratch)
{
	const unsigned int needs = CPU_AES | CPU_PCLMUL;

	/* Without these, ipsec-mb leaves its function pointers NULL. */
	if ((cpu_features() & needs) != needs)
		return true;
	scratch->ipsec_mb = create_manager();
	if (!scratch->ipsec_mb)
		return false;
	init_mb_mgr_auto(scratch->ipsec_mb, NULL);
	scratch->ipsec_mb_sha_256 = scratch->ipsec_mb;

	/* Version 1.3 uses the SHA instructions only in its SSE code, which then beats its AVX2. */
	if ((cpu_features() & (CPU_SHA | CPU_AVX512)) != CPU_SHA)
		return true;
	scratch->ipsec_mb_sha_256 = create_manager();
	if (!scratch->ipsec_mb_sha_256)
		return false;
	init_mb_mgr_sse(scratch->ipsec_mb_sha_256);
	return true;
}
