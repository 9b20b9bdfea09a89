/* One reading of a site file: its memory, its faults, and what it has seen so far. */
#ifndef MACSECD_CONFIG_READER_H
#define MACSECD_CONFIG_READER_H

#include <setjmp.h>

#include "src/config/config.h"
#include "src/config/tree.h"

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

enum {
	READER_MAX_MESSAGES = 200, /**< Of faults, and again of warnings. */
	READER_MAX_SKIPPED_LINES = 10,
};

struct message {
	struct position at;
	const char *text;
};

struct reader {
	const char *path;
	const char *folder; /**< Of the site file: empty, or ending in a slash. */
	struct config_options options;
	bool others_can_read;
	struct config *config;

	struct arena *kept;   /**< Lives as long as the config. */
	struct arena scratch; /**< Ends with the reading. */
	jmp_buf out_of_memory;

	size_t fault_count;
	size_t warning_count;
	size_t message_count;
	struct message messages[2 * READER_MAX_MESSAGES];
	size_t skipped_count;
	uint32_t skipped_lines[READER_MAX_SKIPPED_LINES]; /**< Reported as bad syntax already. */

	void *claims;
};

/* These give zeroed memory. Arenas own all of it, so a failure just jumps to out_of_memory. */
void *reader_keep(struct reader *reader, size_t count, size_t size);
void *reader_keep_secret(struct reader *reader, size_t count, size_t size);
void *reader_scratch(struct reader *reader, size_t bytes);
void *reader_scratch_secret(struct reader *reader, size_t bytes);
PRINTF_LIKE(2) char *reader_keep_text(struct reader *reader, const char *format, ...);
PRINTF_LIKE(2) char *reader_scratch_text(struct reader *reader, const char *format, ...);

/**
 * Records what is wrong, and the fix. Text from the file must come through reader_shown().
 * @return false, so that a failing function can end with `return reader_fault()`.
 */
PRINTF_LIKE(3)
bool reader_fault(struct reader *reader, struct position at, const char *format, ...);
PRINTF_LIKE(3) void reader_warn(struct reader *reader, struct position at, const char *format, ...);

/** @p text as a message may show it: one short line, without anything that resembles a key. */
const char *reader_shown(struct reader *reader, const char *text);

/**
 * Finds things that must be unique. The first caller to make up a given name from @p format
 * becomes its @p owner and gets NULL; every later one gets that owner.
 */
PRINTF_LIKE(3)
const void *reader_claim(struct reader *reader, const void *owner, const char *format, ...);

/** Prints the messages in the file's order, and frees all but the kept memory. */
void reader_finish(struct reader *reader, FILE *report);

#endif
