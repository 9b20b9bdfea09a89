#include "ciphers/cpu.h"

#include <cpuid.h>
#include <emmintrin.h>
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
	return feature_if(ebx & bit_SHA, CPU_SHA) | feature_if(ecx & bit_VAES, CPU_VAES) |
	       feature_if(ecx & bit_VPCLMULQDQ, CPU_VPCLMUL);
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
	       feature_if(__builtin_cpu_supports("aes"), CPU_AES) |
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

/* This file is built for any x86-64, so the compiler keeps nothing in the registers above 15. */
void cpu_wipe_registers(void)
{
#define LOW_REGISTERS                                                                              \
	"xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",   \
		"xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

	if (cpu_features() & CPU_AVX512)
		__asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
				 "vpxord %xmm\\n, %xmm\\n, %xmm\\n\n"
				 ".endr");
	if (cpu_features() & CPU_AVX)
		__asm__ volatile("vzeroall" ::: LOW_REGISTERS);
	else
		__asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
				 "pxor %%xmm\\n, %%xmm\\n\n"
				 ".endr" ::
					 : LOW_REGISTERS);
}

uint64_t cpu_ticks(void)
{
	_mm_lfence();
	const uint64_t now = __builtin_ia32_rdtsc();

	_mm_lfence();
	return now;
}

void cpu_spend_cycles(unsigned int hundreds)
{
	uint64_t chain = 1;

	while (hundreds-- > 0)
		__asm__ volatile(".rept 100; add %0, %0; .endr" : "+r"(chain));
}

void cpu_flush_line(const void *byte)
{
	_mm_clflush(byte);
}

void cpu_finish_stores(void)
{
	_mm_mfence();
}
