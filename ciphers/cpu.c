#include "ciphers/cpu.h"

#include <cpuid.h>
#include <stdatomic.h>
#include <stdbool.h>

static unsigned int feature_if(unsigned int present, enum cpu_feature feature)
{
	return present ? feature : 0;
}

/* Those that not every compiler's __builtin_cpu_supports() knows. */
static unsigned int leaf_7_features(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx))
		return 0;
	return feature_if(ebx & bit_ADX, CPU_ADX) | feature_if(ebx & bit_SHA, CPU_SHA) |
	       feature_if(ecx & bit_VAES, CPU_VAES) | feature_if(ecx & bit_VPCLMULQDQ, CPU_VPCLMUL);
}

static bool has_avx512(void)
{
	return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
	       __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

static unsigned int detect_features(void)
{
	return feature_if(__builtin_cpu_supports("ssse3"), CPU_SSSE3) |
	       feature_if(__builtin_cpu_supports("sse4.1"), CPU_SSE41) |
	       feature_if(__builtin_cpu_supports("aes"), CPU_AESNI) |
	       feature_if(__builtin_cpu_supports("pclmul"), CPU_PCLMUL) |
	       feature_if(__builtin_cpu_supports("avx"), CPU_AVX) |
	       feature_if(__builtin_cpu_supports("avx2"), CPU_AVX2) |
	       feature_if(__builtin_cpu_supports("bmi2"), CPU_BMI2) |
	       feature_if(has_avx512(), CPU_AVX512) | leaf_7_features();
}

/* Every new SecY asks, and in a virtual machine each CPUID costs microseconds. */
unsigned int cpu_features(void)
{
	static atomic_uint features;

	if (!features)
		features = detect_features();
	return features;
}
