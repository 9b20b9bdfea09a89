/* AES-GCM on 256-bit vectors. */
#define VECTOR_BITS 256
#include "ciphers/gcm/burst.h"
#include "ciphers/gcm/expand.h"

const struct macsec_kernel gcm_vaes_avx2 = {
	.name = "vaes-avx2",
	.needs = CPU_AVX2 | CPU_BMI2 | CPU_AES | CPU_PCLMUL | CPU_VAES | CPU_VPCLMUL,
	.state_bytes = sizeof(struct gcm_state),
	.hot_offset = offsetof(struct gcm_state, powers[POWERS - HOT_POWERS]),
	.expand = expand,
	.seal = seal_burst,
	.open = open_burst,
	.open_mixed = open_mixed_burst,
};
