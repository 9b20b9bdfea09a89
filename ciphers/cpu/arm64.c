#include "ciphers/cpu.h"

#include <sys/auxv.h>

unsigned int cpu_features(void)
{
	return getauxval(AT_HWCAP) & HWCAP_AES ? CPU_AES : 0;
}

/*
 * The low halves of v8 to v15 belong to the caller, so each kernel has already restored those.
 * Writing a low half, or any NEON register under SVE, zeroes the rest of the register.
 */
void cpu_wipe_registers(void)
{
	__asm__ volatile(".irp n,8,9,10,11,12,13,14,15\n"
			 "fmov d\\n, d\\n\n"
			 ".endr\n"
			 ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
			 "movi d\\n, 0\n"
			 ".endr" ::
				 : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17",
				   "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26",
				   "v27", "v28", "v29", "v30", "v31");
}

uint64_t cpu_ticks(void)
{
	uint64_t now;

	__asm__ volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(now)::"memory");
	return now;
}

void cpu_spend_cycles(unsigned int hundreds)
{
	uint64_t chain = 1;

	while (hundreds-- > 0)
		__asm__ volatile(".rept 100; add %0, %0, %0; .endr" : "+r"(chain));
}

void cpu_flush_line(const void *byte)
{
	__asm__ volatile("dc civac, %0" ::"r"(byte) : "memory");
}

void cpu_finish_stores(void)
{
	__asm__ volatile("dsb sy" ::: "memory");
}
