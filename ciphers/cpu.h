/* What differs between CPUs, apart from the kernels. cpu/ has a file for each architecture. */
#ifndef MACSEC_CIPHERS_CPU_H
#define MACSEC_CIPHERS_CPU_H

#include <stdint.h>

enum cpu_feature {
	CPU_AES = 1 << 0, /**< AES-NI, or ARMv8's AES instructions. The rest are x86-64's. */
	CPU_SSSE3 = 1 << 1,
	CPU_SSE41 = 1 << 2,
	CPU_PCLMUL = 1 << 3,
	CPU_AVX = 1 << 4,
	CPU_AVX2 = 1 << 5,
	CPU_BMI2 = 1 << 6,
	CPU_SHA = 1 << 7,
	CPU_VAES = 1 << 8,
	CPU_VPCLMUL = 1 << 9,
	CPU_AVX512 = 1 << 10, /**< F, BW, DQ and VL, as from Skylake on. */
};

/** The set of features that both this CPU and the operating system support. */
unsigned int cpu_features(void);

/** Zeroes the vector registers, where kernels leave keys. */
void cpu_wipe_registers(void);

/* The rest is for benchmarks. */

/** A steady counter, read once all earlier instructions are done and before any later start. */
uint64_t cpu_ticks(void);

/** Takes @p hundreds of the core's cycles, as adds of which each needs the one before. */
void cpu_spend_cycles(unsigned int hundreds);

/** Starts to remove the line that holds @p byte from every cache. */
void cpu_flush_line(const void *byte);

/** Waits until all earlier stores and flushes are done. */
void cpu_finish_stores(void);

#endif
