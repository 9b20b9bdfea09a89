/*
 * A constant-time check for kernels that valgrind cannot run: kernel_tracer SUITE KERNEL.
 *
 * It single-steps the same bursts twice, with other keys, other data and another verdict, and
 * fails if the two runs take different branches. Then it prints the address of each instruction
 * that ran, with the registers that ever differed there, to be checked against its operands.
 * The kernels "indexing" and "branching" leak, to show that this would notice.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#include <x86intrin.h>

#include "tests/unit/ciphers/corpus.h"

enum {
	TRAP_FLAG = 0x100,
	REGISTERS = REG_RIP,
	RAN = 1 << REGISTERS,
	MOST_STEPS = 1 << 18,
	MOST_CODE_BYTES = 1 << 22,
	MOST_FRAMES = 16,
};

/* In the order of REG_R8 to REG_RSP. */
static const char *const register_names[REGISTERS] = {
	"r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15",
	"rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp",
};

static greg_t first_run[MOST_STEPS][REGISTERS + 1];
static uint32_t differed[MOST_CODE_BYTES]; /* By an instruction's offset in the program. */
static volatile size_t steps;
static volatile bool comparing, diverged;
static uintptr_t program_start;

static void on_step(int number, siginfo_t *information, void *context)
{
	const greg_t *now = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uintptr_t offset = now[REG_RIP] - program_start;
	greg_t *then = first_run[steps++ % MOST_STEPS];

	(void)number;
	(void)information;
	if (!comparing)
		memcpy(then, now, sizeof(*first_run));
	diverged |= then[REG_RIP] != now[REG_RIP];
	for (int i = 0; i < REGISTERS && offset < MOST_CODE_BYTES; i++)
		differed[offset] |= RAN | (then[i] != now[i]) << i;
}

struct burst {
	const struct macsec_kernel *kernel;
	struct macsec_scratch *scratch;
	struct kernel_secret secret;
	unsigned int count;
	struct macsec_frame frames[MOST_FRAMES], *pointers[MOST_FRAMES];
	const void *states[MOST_FRAMES];
	uint8_t bytes[MOST_FRAMES][MACSEC_MAX_FRAME_BYTES];
	_Alignas(KERNEL_ALIGNMENT) uint8_t state[8192];
};

static __attribute__((noinline)) uint32_t run(struct burst *burst, uint8_t forgery, bool traced)
{
	steps = 0;
	__writeeflags(__readeflags() | (traced ? TRAP_FLAG : 0));
	burst->kernel->expand(burst->state, &burst->secret);
	burst->kernel->seal(burst->state, burst->pointers, burst->count, burst->scratch);
	*frame_icv(burst->frames) ^= forgery;

	uint32_t failed =
		burst->kernel->open(burst->state, burst->pointers, burst->count, burst->scratch);

	if (burst->kernel->open_mixed) {
		burst->kernel->seal(burst->state, burst->pointers, burst->count, burst->scratch);
		*frame_icv(burst->frames) ^= forgery;
		failed |= burst->kernel->open_mixed(burst->states, burst->pointers, burst->count,
						    true, burst->scratch);
	}
	__writeeflags(__readeflags() & ~TRAP_FLAG);
	return failed;
}

/* An untraced run goes first, so that the dynamic linker has done its work. */
static void compare_runs(struct burst *burst)
{
	static uint64_t seed;

	for (int turn = 0; turn < 3; turn++) {
		comparing = turn == 2;
		memset(burst->state, 0, sizeof(burst->state));
		random_fill(&seed, burst->secret.key, sizeof(burst->secret.key));
		random_fill(&seed, burst->bytes, burst->count * sizeof(*burst->bytes));
		if (run(burst, comparing, turn > 0) != comparing)
			errx(2, "the wrong frames failed");
	}
	if (steps == 0 || steps > MOST_STEPS)
		errx(2, "cannot trace %zu steps", steps);
	if (diverged)
		errx(1, "a branch depends on a secret");
}

/* Short frames go with a long one, or ChaCha20-Poly1305 would leave the burst to a library. */
static void trace_burst(struct burst *burst, uint32_t aad_bytes, uint32_t text_bytes)
{
	burst->count = 1 + (aad_bytes + text_bytes + 400) / 700;
	for (unsigned int i = 0; i < burst->count; i++) {
		burst->frames[i] = (struct macsec_frame){.data = burst->bytes[i],
							 .aad_bytes = i ? 28 : aad_bytes,
							 .text_bytes = i ? 48 : text_bytes,
							 .pn = 250 + i};
		burst->pointers[i] = &burst->frames[i];
		burst->states[i] = burst->state;
	}
	compare_runs(burst);
}

static void trace_kernel(struct burst *burst)
{
	/* Each width of last vector and of last group, for short frames and for long ones. */
	for (uint32_t bytes = 5; bytes < 1250; bytes += 59) {
		trace_burst(burst, bytes % 2 ? 20 : 28, bytes);
		trace_burst(burst, 28 + bytes, 0);
		trace_burst(burst, 58, bytes);
	}
	trace_burst(burst, 28, 4000);
	trace_burst(burst, 4000, 0);
}

static void print_instructions(void)
{
	for (size_t offset = 0; offset < MOST_CODE_BYTES; offset++) {
		if (!differed[offset])
			continue;
		printf("%zx", offset);
		for (int i = 0; i < REGISTERS; i++)
			if (differed[offset] >> i & 1)
				printf(" %s", register_names[i]);
		putchar('\n');
	}
}

static const struct macsec_kernel *honest;
static struct macsec_kernel leaky;
static volatile uint8_t table[256];

static bool expand_indexing(void *state, const struct kernel_secret *secret)
{
	table[secret->key[0]] = 1;
	return honest->expand(state, secret);
}

static bool expand_branching(void *state, const struct kernel_secret *secret)
{
	if (secret->key[0] & 1)
		table[0] = 1;
	return honest->expand(state, secret);
}

static const struct macsec_kernel *find_kernel(const struct macsec_suite *suite, const char *name)
{
	honest = macsec_kernel_find(suite, "auto");
	leaky = *honest;
	if (strcmp(name, "indexing") == 0)
		leaky.expand = expand_indexing;
	else if (strcmp(name, "branching") == 0)
		leaky.expand = expand_branching;
	else
		return macsec_kernel_find(suite, name);
	return &leaky;
}

int main(int argc, char **argv)
{
	extern const char program_header[] __asm__("__ehdr_start");
	const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
	const struct macsec_suite *suite = argc == 3 ? macsec_suite_find(argv[1]) : NULL;
	static struct burst burst;

	if (!suite || !(burst.kernel = find_kernel(suite, argv[2])))
		errx(2, "usage: kernel_tracer SUITE KERNEL");
	burst.scratch = macsec_scratch_create();
	if (!burst.scratch || burst.kernel->state_bytes > sizeof(burst.state) ||
	    sigaction(SIGTRAP, &action, NULL) != 0)
		errx(2, "cannot start");
	program_start = (uintptr_t)program_header;
	key_secret(&burst.secret, suite, 1, &(struct macsec_sa_params){0});
	/* Our own leaks are in expand(), which any one burst shows. */
	if (burst.kernel == &leaky)
		trace_burst(&burst, 28, 4000);
	else
		trace_kernel(&burst);
	print_instructions();
	macsec_scratch_destroy(burst.scratch);
	return 0;
}
