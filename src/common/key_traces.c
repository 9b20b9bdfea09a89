#include "src/common/key_traces.h"

#include <string.h>

#include <gcrypt.h>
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

void key_traces_lock_libraries(void)
{
	gcry_set_allocation_handler(secret_alloc, secret_alloc, NULL, secret_realloc, secret_free);
	if (!CRYPTO_set_mem_functions(allocate, reallocate, release))
		log_warning("OpenSSL was started by a preloaded library, so its copies of keys are "
			    "not locked in memory");
}

/* Registers first: a signal or the dynamic linker could save them onto the stack meanwhile. */
__attribute__((noinline)) void key_traces_wipe(void)
{
	char stack[STACK_BYTES];

	cpu_wipe_registers();
	explicit_bzero(stack, sizeof(stack));
}
