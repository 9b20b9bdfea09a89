#include "src/common/key_traces.h"

#include <string.h>

#include <openssl/crypto.h>

#include "ciphers/cpu.h"
#include "ciphers/secret.h"
#include "src/common/log.h"

enum {
	STACK_BYTES = 128 << 10, /* Several times what any kernel, or the TOML parser, uses. */
	UNLOCKED_BYTES = 16 << 10,
};

/* A stack grows from its lowest part. Were that locked, growth would fail at RLIMIT_MEMLOCK. */
__attribute__((noinline)) void key_traces_lock_stack(void)
{
	char stack[UNLOCKED_BYTES + STACK_BYTES];

	explicit_bzero(stack, sizeof(stack));
	secret_lock(stack + UNLOCKED_BYTES, STACK_BYTES);
}

static void *allocate(size_t bytes, const char *file, int line)
{
	(void)file, (void)line;
	return secret_alloc(bytes);
}

static void *reallocate(void *memory, size_t bytes, const char *file, int line)
{
	(void)file, (void)line;
	return secret_realloc(memory, bytes);
}

static void release(void *memory, const char *file, int line)
{
	(void)file, (void)line;
	secret_free(memory);
}

void key_traces_lock_openssl(void)
{
	if (!CRYPTO_set_mem_functions(allocate, reallocate, release))
		log_warning("OpenSSL was started by a preloaded library, so its copies of keys are "
			    "not locked in memory");
}

/* This file is built for any x86-64, so the compiler keeps nothing in the registers above 15. */
static void wipe_vector_registers(void)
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

/* Registers first: a signal or the dynamic linker could save them onto the stack meanwhile. */
__attribute__((noinline)) void key_traces_wipe(void)
{
	char stack[STACK_BYTES];

	wipe_vector_registers();
	explicit_bzero(stack, sizeof(stack));
}
