/* AES-GCM on 128-bit vectors, for CPUs with AES-NI but no AVX. */
#define VECTOR_BITS 128
#include "ciphers/gcm/burst.h"
#include "ciphers/gcm/expand.h"

const struct macsec_kernel gcm_aesni_sse = {
	.name = "aesni-sse",
	.needs = CPU_SSSE3 | CPU_SSE41 | CPU_AES | CPU_PCLMUL,
	.state_bytes = sizeof(struct gcm_state),
	.hot_offset = offsetof(struct gcm_state, powers[POWERS - HOT_POWERS]),
	.expand = expand,
	.seal = seal_burst,
	.open = open_burst,
	.open_mixed = open_mixed_burst,
};
