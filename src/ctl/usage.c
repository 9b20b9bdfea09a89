#include "src/ctl/usage.h"

#include <string.h>

#include "src/ctl/fail.h"

enum {
	LINE_COLUMNS = 80,
	HELP_COLUMN = 25,
};

/* Words on their way out, broken into lines. */
struct paragraph {
	FILE *out;
	int column;
	int indent; /* Of every line after the first. */
};

static void add_word(struct paragraph *paragraph, const char *word, int bytes)
{
	if (paragraph->column + 1 + bytes > LINE_COLUMNS) {
		fputc('\n', paragraph->out);
		paragraph->column = 0;
	}

	int spaces =
		paragraph->column < paragraph->indent ? paragraph->indent - paragraph->column : 1;

	fprintf(paragraph->out, "%*s%.*s", spaces, "", bytes, word);
	paragraph->column += spaces + bytes;
}

static void add_arguments(struct paragraph *paragraph, const struct command *command)
{
	for (const char *const *argument = command->arguments; *argument; argument++)
		add_word(paragraph, *argument, (int)strlen(*argument));
}

/* @return The column where it ends. */
static int print_synopsis(FILE *out, const char *prefix, const struct command *command)
{
	const int start = (int)(strlen(prefix) + strlen(command->name));
	struct paragraph paragraph = {out, start, start + 1};

	fprintf(out, "%s%s", prefix, command->name);
	/* Any order is accepted. A link reads best right after the verb, and files at the end. */
	if (command->needs_daemon)
		add_arguments(&paragraph, command);
	for (const enum option_id *id = command->options; *id; id++) {
		const struct option_form *form = &option_forms[*id];
		char word[LINE_COLUMNS];

		add_word(&paragraph, word,
			 snprintf(word, sizeof(word), form->required ? "%s%s%s" : "[%s%s%s]",
				  form->name, form->value ? " " : "", form->value ?: ""));
	}
	if (!command->needs_daemon)
		add_arguments(&paragraph, command);
	return paragraph.column;
}

static void print_command(FILE *out, const struct command *command)
{
	struct paragraph paragraph = {out, print_synopsis(out, "  ", command), HELP_COLUMN};

	if (paragraph.column + 2 > HELP_COLUMN) {
		fputc('\n', out);
		paragraph.column = 0;
	}
	for (const char *word = command->help; *word; word += strspn(word, " ")) {
		int bytes = (int)strcspn(word, " ");

		add_word(&paragraph, word, bytes);
		word += bytes;
	}
	fputc('\n', out);
}

static void print_commands(FILE *out, const char *title, bool needs_daemon)
{
	fprintf(out, "\n%s:\n", title);
	for (const struct command *command = commands; command->name; command++)
		if (command->needs_daemon == needs_daemon)
			print_command(out, command);
}

void usage_print_help(FILE *out)
{
	fputs("Usage: macsecctl [-s SOCKET] COMMAND [ARGUMENT...]\n", out);
	print_commands(out, "Commands for a running macsecd", true);
	print_commands(out, "Commands that need no daemon", false);
	fputs("\n"
	      "Options:\n"
	      "  -s, --socket SOCKET    the daemon's control socket, if its site file sets one\n"
	      "  -h, --help             print this text\n"
	      "  -V, --version          print the version\n"
	      "\n"
	      "Exit status: 0; 1 for a failure or a mismatch; 2 for a bad command line or site\n"
	      "file, or a change that needs a restart.\n",
	      out);
}

int usage_error(const struct command *command, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfail(EXIT_USAGE, format, arguments);
	va_end(arguments);
	print_synopsis(stderr, "usage: macsecctl ", command);
	fputc('\n', stderr);
	return EXIT_USAGE;
}
