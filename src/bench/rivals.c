/* Which libraries have which suite's algorithm. */
#include <dlfcn.h>
#include <stdio.h>

#include <sodium.h>

#include "ciphers/suites.h"
#include "src/bench/rival.h"
#include "src/common/array.h"

static const struct {
	const struct macsec_suite *suite;
	enum algorithm algorithm;
} algorithms[] = {
	{&suite_gcm_aes_128, AES_128_GCM},
	{&suite_gcm_aes_256, AES_256_GCM},
	{&suite_gcm_aes_xpn_128, AES_128_GCM},
	{&suite_gcm_aes_xpn_256, AES_256_GCM},
	{&suite_gcm_siv_aes_256, AES_256_GCM_SIV},
	{&suite_ocb_aes_128, AES_128_OCB},
	{&suite_chacha20_poly1305, CHACHA20_POLY1305},
	{&suite_xsalsa20_poly1305, XSALSA20_POLY1305},
	{&suite_aegis_128l, AEGIS_128L},
	{&suite_aegis_256, AEGIS_256},
	{&suite_siphash_2_4, SIPHASH},
	{&suite_blake2b, BLAKE2B},
	{&suite_blake2s, BLAKE2S},
	{&suite_hmac_sha_256, HMAC_SHA_256},
	{&suite_hmac_sha_512, HMAC_SHA_512},
};

static void *other_sodium, *other_ipsec_mb;

/* DEEPBIND keeps a library's inner calls out of the version that this program is linked with. */
static void *load(const char *option, const char *path, struct fault *fault)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);

	if (!library)
		fault_set(fault, "%s: %s", option, dlerror());
	return library;
}

static bool load_sodium(const char *path, struct fault *fault)
{
	if (!(other_sodium = load("--sodium", path, fault)))
		return false;

	typeof(sodium_init) *start = dlsym(other_sodium, "sodium_init");

	return (start && dlsym(other_sodium, "sodium_version_string") && start() >= 0) ||
	       fault_set(fault, "--sodium: %s is not a usable libsodium", path);
}

static bool load_ipsec_mb(const char *path, struct fault *fault)
{
#ifndef HAVE_IPSEC_MB
	return fault_set(fault, "--ipsec-mb: this program was built without intel-ipsec-mb");
#endif
	return (other_ipsec_mb = load("--ipsec-mb", path, fault)) &&
	       (dlsym(other_ipsec_mb, "imb_get_version_str") ||
		fault_set(fault, "--ipsec-mb: %s is not intel-ipsec-mb", path));
}

bool rivals_load(const char *sodium_path, const char *ipsec_mb_path, struct fault *fault)
{
	if (sodium_init() < 0)
		return fault_set(fault, "libsodium does not start");
	return (!sodium_path || load_sodium(sodium_path, fault)) &&
	       (!ipsec_mb_path || load_ipsec_mb(ipsec_mb_path, fault));
}

void rivals_add(struct rivals *rivals, const char *library, const char *variant, struct rival rival)
{
	snprintf(rival.name, sizeof(rival.name), "%s/%s", library, variant);
	if (!rival.expand)
		rival.state_bytes = MACSEC_MAX_KEY_BYTES;
	if (rivals->count < MAX_RIVALS)
		rivals->list[rivals->count++] = rival;
}

void rivals_find(struct rivals *rivals, const struct macsec_suite *suite, bool encrypt)
{
	rivals->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(algorithms); i++) {
		if (algorithms[i].suite != suite)
			continue;
#ifdef HAVE_IPSEC_MB
		rivals_add_ipsec_mb(rivals, algorithms[i].algorithm, encrypt);
		if (other_ipsec_mb)
			rivals_add_ipsec_mb_by_name(rivals, algorithms[i].algorithm, other_ipsec_mb,
						    encrypt);
#endif
		rivals_add_gcrypt(rivals, algorithms[i].algorithm);
		rivals_add_openssl(rivals, algorithms[i].algorithm);
		rivals_add_sodium(rivals, algorithms[i].algorithm, RTLD_DEFAULT, encrypt);
		if (other_sodium)
			rivals_add_sodium(rivals, algorithms[i].algorithm, other_sodium, encrypt);
	}
}
