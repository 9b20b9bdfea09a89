/* AES-GCM on 128-bit vectors, with the three-operand instructions of AVX. */
#define VECTOR_BITS 128
#include "ciphers/gcm/burst.h"
#include "ciphers/gcm/expand.h"

const struct macsec_kernel gcm_aesni_avx = {
	.name = "aesni-avx",
	.needs = CPU_AVX | CPU_AES | CPU_PCLMUL,
	.state_bytes = sizeof(struct gcm_state),
	.hot_offset = offsetof(struct gcm_state, powers[POWERS - HOT_POWERS]),
	.expand = expand,
	.seal = seal_burst,
	.open = open_burst,
	.open_mixed = open_mixed_burst,
};
