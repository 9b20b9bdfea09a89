#include "ciphers/gcm/gcm.h"
#include "ciphers/suites.h"

/* clang-format off */
static const struct macsec_kernel *const kernels[] = {
	ON_X86_64(&gcm_vaes_avx512, &gcm_vaes_avx2, &gcm_aesni_avx, &gcm_aesni_sse)
	WITH_IPSEC_MB(&gcm_ipsec_mb)
	&gcm_openssl,
	NULL,
};
/* clang-format on */

const struct macsec_suite suite_gcm_aes_128 = {
	.name = "gcm-aes-128",
	.id = UINT64_C(0x0080c20001000001), /* 802.1AE Table 14-1 */
	.key_bytes = 16,
	.pn_bits = 32,
	.nonce = MACSEC_NONCE_SCI_PN32,
	.standing = MACSEC_STANDING_IEEE,
	.allows_offset = true,
	.kernels = kernels,
	.uses_aes = true,
};

const struct macsec_suite suite_gcm_aes_256 = {
	.name = "gcm-aes-256",
	.id = UINT64_C(0x0080c20001000002), /* 802.1AE Table 14-1 */
	.key_bytes = 32,
	.pn_bits = 32,
	.nonce = MACSEC_NONCE_SCI_PN32,
	.standing = MACSEC_STANDING_IEEE,
	.allows_offset = true,
	.kernels = kernels,
	.uses_aes = true,
};

const struct macsec_suite suite_gcm_aes_xpn_128 = {
	.name = "gcm-aes-xpn-128",
	.id = UINT64_C(0x0080c20001000003), /* 802.1AE Table 14-1 */
	.key_bytes = 16,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SALTED_SSCI_PN,
	.standing = MACSEC_STANDING_IEEE,
	.kernels = kernels,
	.uses_aes = true,
};

const struct macsec_suite suite_gcm_aes_xpn_256 = {
	.name = "gcm-aes-xpn-256",
	.id = UINT64_C(0x0080c20001000004), /* 802.1AE Table 14-1 */
	.key_bytes = 32,
	.pn_bits = 64,
	.nonce = MACSEC_NONCE_SALTED_SSCI_PN,
	.standing = MACSEC_STANDING_IEEE,
	.kernels = kernels,
	.uses_aes = true,
};
