/*
 * Lets the Python tests reach the kernels. Bytes and numbers are in hexadecimal.
 *
 *   list                 a line for each kernel that this CPU runs: suite, kernel, ours|library,
 *                        offered|withheld
 *   corpus SUITE [GROUP] the frames of the pinned groups: group key sci ssci salt pn aad text
 *   seal SUITE KERNEL    reads lines of key sci nonce pn aad text, where the nonce is that for
 *                        PN 0; prints each frame sealed, having checked that it opens again
 *   taint SUITE NAME...  runs those kernels on secrets that valgrind takes to be undefined
 *   taint-leak           indexes by a secret, to show that valgrind would notice
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <sodium.h>
#include <valgrind/memcheck.h>

#include "ciphers/secret.h"
#include "tests/unit/ciphers/corpus.h"

enum {
	PUBLIC_HEADER_BYTES = 28
};

static struct corpus corpus;

static void list_kernels(void)
{
	const struct macsec_suite *suite;

	for (size_t i = 0; (suite = macsec_suite_at(i)); i++)
		for (const struct macsec_kernel *const *kernel = suite->kernels; *kernel; kernel++)
			if (kernel_runs_here(*kernel))
				printf("%s %s %s %s\n", suite->name, (*kernel)->name,
				       (*kernel)->from_library ? "library" : "ours",
				       macsec_kernel_find(suite, (*kernel)->name) ? "offered"
										  : "withheld");
}

static void print_hex(const uint8_t *bytes, size_t length, char end)
{
	static char hex[2 * MACSEC_MAX_FRAME_BYTES + 1];

	printf("%s%c", sodium_bin2hex(hex, sizeof(hex), bytes, length), end);
}

static void print_burst(void)
{
	for (const struct sample *frame = corpus.frames; frame < corpus.frames + corpus.count;
	     frame++) {
		printf("%s ", corpus.group->name);
		print_hex(corpus.params.key, corpus.suite->key_bytes, ' ');
		printf("%016" PRIx64 " %08" PRIx32 " ", corpus.sci, corpus.params.ssci);
		print_hex(corpus.params.salt, MACSEC_SALT_BYTES, ' ');
		printf("%016" PRIx64 " ", frame->pn);
		print_hex(frame->bytes, frame->aad_bytes, ' ');
		print_hex(frame->bytes + frame->aad_bytes, frame->text_bytes, '\n');
	}
}

static void print_corpus(const struct macsec_suite *suite, const char *only)
{
	const struct corpus_group *group;

	for (size_t i = 0; (group = corpus_group_at(i)); i++) {
		if (!group->pinned || (only && strcmp(only, group->name) != 0))
			continue;
		corpus_start(&corpus, suite, group, 0);
		while (corpus_next(&corpus))
			print_burst();
	}
}

static size_t take_hex(char **line, void *bytes, size_t room)
{
	const char *word = strsep(line, " \n");
	size_t length;

	if (!word || sodium_hex2bin(bytes, room, word, strlen(word), NULL, &length, NULL) != 0)
		errx(2, "bad input");
	return length;
}

static uint64_t take_number(char **line)
{
	uint64_t number = 0;

	take_hex(line, &number, sizeof(number));
	return be64toh(number);
}

static void seal_line(const struct macsec_suite *suite, const struct macsec_kernel *kernel,
		      char *line, struct macsec_scratch *scratch)
{
	static uint8_t plain[MACSEC_MAX_FRAME_BYTES], data[MACSEC_MAX_FRAME_BYTES];
	const size_t room = sizeof(plain) - MACSEC_ICV_BYTES;
	struct macsec_frame frame = {.data = data}, *burst[] = {&frame};
	struct macsec_sa_params params = {0};
	struct kernel_secret secret;
	void *state = secret_alloc(kernel->state_bytes);

	take_hex(&line, params.key, sizeof(params.key));
	key_secret(&secret, suite, take_number(&line), &params);
	take_hex(&line, secret.nonce, sizeof(secret.nonce));
	frame.pn = take_number(&line);
	frame.aad_bytes = take_hex(&line, plain, room);
	frame.text_bytes = take_hex(&line, plain + frame.aad_bytes, room - frame.aad_bytes);

	size_t length = frame.aad_bytes + frame.text_bytes;

	memcpy(data, plain, length);
	if (!state || !kernel->expand(state, &secret) || kernel->seal(state, burst, 1, scratch))
		errx(1, "cannot seal");
	print_hex(data, length + MACSEC_ICV_BYTES, '\n');
	if (kernel->open(state, burst, 1, scratch) || memcmp(data, plain, length) != 0)
		errx(1, "the frame does not open");
	secret_free(state);
}

static void seal_lines(const struct macsec_suite *suite, const struct macsec_kernel *kernel,
		       struct macsec_scratch *scratch)
{
	char *line = NULL;
	size_t room = 0;

	while (getline(&line, &room, stdin) > 0)
		seal_line(suite, kernel, line, scratch);
	free(line);
}

/* If valgrind lost track of the secrets on the way, its silence would mean nothing. */
static void expect_tainted(const uint8_t *icv)
{
	uint8_t undefined_bits[MACSEC_ICV_BYTES] = {0};

	if (VALGRIND_GET_VBITS(icv, undefined_bits, sizeof(undefined_bits)) != 1)
		errx(1, "this needs valgrind");
	if (memchr(undefined_bits, 0, sizeof(undefined_bits)))
		errx(1, "a byte of an ICV does not depend on the secrets");
}

/* Lengths, PNs, addresses and the SecTAG are public. All else is secret, the ICV included. */
static void taint_burst(const struct key *key, struct macsec_scratch *scratch)
{
	struct macsec_frame frames[MACSEC_BURST_MAX] = {0}, *burst[MACSEC_BURST_MAX];

	for (unsigned int i = 0; i < corpus.count; i++) {
		struct sample *sample = &corpus.frames[i];
		size_t public = sample->aad_bytes < PUBLIC_HEADER_BYTES ? sample->aad_bytes
									: PUBLIC_HEADER_BYTES;

		frames[i] = (struct macsec_frame){.data = sample->bytes,
						  .aad_bytes = sample->aad_bytes,
						  .text_bytes = sample->text_bytes,
						  .pn = sample->pn};
		burst[i] = &frames[i];
		VALGRIND_MAKE_MEM_DEFINED(sample->bytes, public);
		VALGRIND_MAKE_MEM_UNDEFINED(sample->bytes + public,
					    sample->aad_bytes + sample->text_bytes - public);
	}
	key->kernel->seal(key->state, burst, corpus.count, scratch);
	for (unsigned int i = 0; i < corpus.count; i++)
		expect_tainted(frame_icv(&frames[i]));
	key->kernel->open(key->state, burst, corpus.count, scratch);
	if (!key->kernel->open_mixed)
		return;

	const void *states[MACSEC_BURST_MAX];

	for (unsigned int i = 0; i < corpus.count; i++)
		states[i] = key->state;
	key->kernel->open_mixed(states, burst, corpus.count, true, scratch);
}

/* Valgrind is slow, so this takes the first bursts of each group and a sample of the rest. */
static void taint(const struct macsec_suite *suite, const struct macsec_kernel *kernel,
		  struct macsec_scratch *scratch)
{
	const struct corpus_group *group;

	for (size_t i = 0; (group = corpus_group_at(i)); i++) {
		corpus_start(&corpus, suite, group, 0);
		while (corpus.bursts < 100 && corpus_next(&corpus)) {
			if (corpus.bursts > 12 && corpus.bursts % 31 != 0)
				continue;
			VALGRIND_MAKE_MEM_UNDEFINED(corpus.params.key, sizeof(corpus.params.key));

			struct key *key = key_create(suite, kernel, corpus.sci, &corpus.params);

			if (!key)
				errx(1, "cannot expand a key");
			taint_burst(key, scratch);
			key_destroy(key);
		}
	}
}

static void leak(void)
{
	static volatile uint8_t table[256];
	uint8_t secret = 0;

	VALGRIND_MAKE_MEM_UNDEFINED(&secret, sizeof(secret));
	table[secret] = 1;
	printf("%d\n", table[0]);
}

/* Whatever CPUID says, since valgrind runs more than it admits to. */
static const struct macsec_kernel *any_kernel(const struct macsec_suite *suite, const char *name)
{
	for (const struct macsec_kernel *const *kernel = suite->kernels; *kernel; kernel++)
		if (strcmp((*kernel)->name, name) == 0)
			return *kernel;
	errx(2, "no kernel %s", name);
}

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";
	const struct macsec_suite *suite = argc > 2 ? macsec_suite_find(argv[2]) : NULL;
	struct macsec_scratch *scratch = macsec_scratch_create();

	if (!scratch || sodium_init() < 0)
		errx(1, "cannot start");
	if (strcmp(command, "list") == 0)
		list_kernels();
	else if (strcmp(command, "taint-leak") == 0)
		leak();
	else if (strcmp(command, "corpus") == 0 && suite)
		print_corpus(suite, argv[3]);
	else if (strcmp(command, "seal") == 0 && suite && argc == 4)
		seal_lines(suite, any_kernel(suite, argv[3]), scratch);
	else if (strcmp(command, "taint") == 0 && suite && argc >= 4)
		for (int i = 3; i < argc; i++)
			taint(suite, any_kernel(suite, argv[i]), scratch);
	else
		errx(2, "see the head of driver.c for the commands");
	macsec_scratch_destroy(scratch);
	return 0;
}
