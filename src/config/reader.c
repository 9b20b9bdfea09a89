#include "src/config/reader.h"

#include <ctype.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "src/common/escape.h"

enum {
	MAX_SHOWN_BYTES = 200,
	/* Half of the shortest key, with two of its digits mistyped, still counts as one. */
	KEY_WINDOW = 16,
	KEY_WINDOW_DIGITS = 14,
	BASE64_KEY_CHARACTERS = 24,
};

struct claim {
	const char *name;
	const void *owner;
};

static void *or_give_up(struct reader *reader, void *memory)
{
	if (!memory)
		longjmp(reader->out_of_memory, 1);
	return memory;
}

void *reader_keep(struct reader *reader, size_t count, size_t size)
{
	return or_give_up(reader, arena_alloc(reader->kept, count * size));
}

void *reader_keep_secret(struct reader *reader, size_t count, size_t size)
{
	return or_give_up(reader, arena_alloc_secret(reader->kept, count * size));
}

void *reader_scratch(struct reader *reader, size_t bytes)
{
	return or_give_up(reader, arena_alloc(&reader->scratch, bytes));
}

void *reader_scratch_secret(struct reader *reader, size_t bytes)
{
	return or_give_up(reader, arena_alloc_secret(&reader->scratch, bytes));
}

__attribute__((format(printf, 2, 0))) static char *format_in(struct arena *arena,
							     const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		return NULL;

	size_t bytes = strlen(text) + 1;
	char *copy = arena_alloc(arena, bytes);

	if (copy)
		memcpy(copy, text, bytes);
	free(text);
	return copy;
}

/* The text that the calling function's own format and arguments make. */
#define FORMATTED(reader, arena, format)                                                           \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		char *formatted = format_in(arena, format, arguments);                             \
		va_end(arguments);                                                                 \
		(char *)or_give_up(reader, formatted);                                             \
	})

char *reader_keep_text(struct reader *reader, const char *format, ...)
{
	return FORMATTED(reader, reader->kept, format);
}

char *reader_scratch_text(struct reader *reader, const char *format, ...)
{
	return FORMATTED(reader, &reader->scratch, format);
}

static void add_message(struct reader *reader, struct position at, const char *text)
{
	reader->messages[reader->message_count++] = (struct message){at, text};
}

bool reader_fault(struct reader *reader, struct position at, const char *format, ...)
{
	for (size_t i = 0; i < reader->skipped_count; i++)
		if (reader->skipped_lines[i] == at.line)
			return false;
	if (reader->fault_count++ < READER_MAX_MESSAGES)
		add_message(reader, at, FORMATTED(reader, &reader->scratch, format));
	return false;
}

void reader_warn(struct reader *reader, struct position at, const char *format, ...)
{
	if (reader->warning_count++ >= READER_MAX_MESSAGES)
		return;

	const char *text = FORMATTED(reader, &reader->scratch, format);

	add_message(reader, at, reader_scratch_text(reader, "warning: %s", text));
}

static bool resembles_hex_key(const char *text, size_t bytes)
{
	uint32_t digits = 0; /* A bit for each of the latest letters and digits: is it hex? */
	size_t seen = 0;

	for (size_t i = 0; i < bytes; i++) {
		unsigned char character = text[i];

		if (character == 'x' && i > 0 && text[i - 1] == '0')
			continue;
		if (!isalnum(character))
			continue;
		digits = (digits << 1 | !!isxdigit(character)) & ((1U << KEY_WINDOW) - 1);
		if (++seen >= KEY_WINDOW && __builtin_popcount(digits) >= KEY_WINDOW_DIGITS)
			return true;
	}
	return false;
}

static bool resembles_base64_key(const char *text)
{
	size_t bytes = strlen(text);

	return bytes >= BASE64_KEY_CHARACTERS && text[bytes - 1] == '=';
}

const char *reader_shown(struct reader *reader, const char *text)
{
	static const char hidden[] = "(hidden, as it may be a key)";
	char *shown = reader_scratch(reader, MAX_SHOWN_BYTES + sizeof(hidden) + sizeof("/..."));
	char *end = shown;

	if (resembles_base64_key(text))
		return hidden;
	/* Each part of a path is judged alone, so that the rest stays readable. */
	while (*text) {
		size_t bytes = strcspn(text, "/");

		if (end - shown + bytes > MAX_SHOWN_BYTES) {
			stpcpy(end, "...");
			break;
		}
		if (resembles_hex_key(text, bytes))
			end = stpcpy(end, hidden);
		else
			end = mempcpy(end, text, bytes);
		text += bytes;
		if (*text)
			*end++ = *text++;
	}
	return reader_scratch_text(reader, "%s", escaped(shown).text);
}

static int compare_claims(const void *left, const void *right)
{
	return strcmp(((const struct claim *)left)->name, ((const struct claim *)right)->name);
}

const void *reader_claim(struct reader *reader, const void *owner, const char *format, ...)
{
	struct claim *claim = reader_scratch(reader, sizeof(*claim));

	*claim = (struct claim){FORMATTED(reader, &reader->scratch, format), owner};

	struct claim **first = or_give_up(reader, tsearch(claim, &reader->claims, compare_claims));

	return *first == claim ? NULL : (*first)->owner;
}

static int compare_messages(const void *left, const void *right)
{
	const struct message *a = left, *b = right;

	if (a->at.line != b->at.line)
		return a->at.line < b->at.line ? -1 : 1;
	if (a->at.column != b->at.column)
		return a->at.column < b->at.column ? -1 : 1;
	return strcmp(a->text, b->text);
}

static void leave_to_arena(void *claim)
{
	(void)claim;
}

static void print_excess(const struct reader *reader, size_t count, const char *what, FILE *report)
{
	if (count > READER_MAX_MESSAGES)
		fprintf(report, "%s: %zu more %s are not shown; fix those above first\n",
			reader->path, count - READER_MAX_MESSAGES, what);
}

void reader_finish(struct reader *reader, FILE *report)
{
	qsort(reader->messages, reader->message_count, sizeof(struct message), compare_messages);
	for (size_t i = 0; i < reader->message_count; i++) {
		const struct message *message = &reader->messages[i];

		fprintf(report, "%s:%u:%u: %s\n", reader->path, message->at.line,
			message->at.column, message->text);
	}
	print_excess(reader, reader->fault_count, "faults", report);
	print_excess(reader, reader->warning_count, "warnings", report);
	tdestroy(reader->claims, leave_to_arena);
	arena_free(&reader->scratch);
}
