#include "src/ctl/parser.h"

#include <getopt.h>
#include <string.h>

#include "src/config/suggest.h"
#include "src/ctl/fail.h"
#include "src/ctl/usage.h"

enum {
	GO_ON = -1,         /* In place of an exit status: nothing has ended the program yet. */
	FIRST_OPTION = 256, /* Added to an option's id, so that getopt takes none for a letter. */
};

static bool is(const char *word, const char *short_form, const char *long_form)
{
	return strcmp(word, short_form) == 0 || strcmp(word, long_form) == 0;
}

/*
 * Takes out the options of macsecctl itself, from anywhere before "--", and moves the other words
 * to the front of @p argv. This is not left to getopt, which would find -s inside a link's name
 * such as "-west", and would take "--s" for --socket where it is short for a command's option.
 */
static int take_own_options(int *argc, char **argv, struct command_line *line)
{
	bool options_ended = false;
	int kept = 0;

	for (int i = 1; i < *argc; i++) {
		options_ended |= strcmp(argv[i], "--") == 0;

		const char *option = options_ended ? "" : argv[i];

		if (is(option, "-h", "--help")) {
			usage_print_help(stdout);
			return EXIT_SUCCESS;
		}
		if (is(option, "-V", "--version")) {
			puts("macsecctl " MACSECD_VERSION);
			return EXIT_SUCCESS;
		}
		if (is(option, "-s", "--socket")) {
			line->socket_path = argv[++i];
			if (!line->socket_path)
				return fail(EXIT_USAGE, "-s needs the path of a socket");
		} else if (strncmp(option, "--socket=", strlen("--socket=")) == 0) {
			line->socket_path = option + strlen("--socket=");
		} else if (strncmp(option, "-s", strlen("-s")) == 0) {
			line->socket_path = option + strlen("-s");
		} else {
			argv[kept++] = argv[i];
		}
	}
	argv[kept] = NULL;
	*argc = kept;
	return GO_ON;
}

/* @return NULL, after saying what is wrong. */
static const struct command *find_command(const char *name)
{
	const char *names[COMMAND_LIMIT] = {NULL};

	if (!name) {
		usage_print_help(stderr);
		return NULL;
	}
	for (size_t i = 0; commands[i].name; i++) {
		names[i] = commands[i].name;
		if (strcmp(name, names[i]) == 0)
			return &commands[i];
	}

	const char *nearest = suggest_word(name, names);

	if (nearest)
		fail(EXIT_USAGE, "unknown command; did you mean %s?", nearest);
	else
		fail(EXIT_USAGE, "unknown command; see macsecctl --help");
	return NULL;
}

/* The option that getopt_long() means by @p found, or OPTION_NONE. */
static enum option_id option_of(const struct command *command, int found)
{
	const enum option_id *id = command->options;

	while (*id && found != FIRST_OPTION + (int)*id &&
	       (!found || found != option_forms[*id].letter))
		id++;
	return *id;
}

/* Explains why getopt_long() refused @p word, going by what it left in optopt. */
static int refuse_option(const struct command *command, const char *word)
{
	if (option_of(command, optopt)) {
		const struct option_form *form = &option_forms[option_of(command, optopt)];

		return usage_error(command, "%s %s value", form->name,
				   form->value ? "needs a" : "takes no");
	}
	if (optopt)
		return usage_error(command, "%s has no option -%c%s", command->name, optopt,
				   command->arguments[0]
					   ? "; put -- before a name that starts with a dash"
					   : "");
	return usage_error(command, "%.*s is not an option of %s, or is short for several",
			   (int)strcspn(word, "="), word, command->name);
}

/* Leaves optind at the first argument, with all options before it. */
static int take_options(int argc, char **argv, struct command_line *line)
{
	const struct command *command = line->command;
	struct option options[COMMAND_MAX_OPTIONS + 1] = {0};
	char letters[2 * COMMAND_MAX_OPTIONS + 1] = "", *letter = letters;

	/* Where there are no options, a lone word is the argument even if it starts with a dash. */
	if (!command->options[0] && argc == 2) {
		optind = 1;
		return GO_ON;
	}
	for (size_t i = 0; command->options[i]; i++) {
		const struct option_form *form = &option_forms[command->options[i]];

		options[i] = (struct option){
			.name = form->name + strlen("--"),
			.has_arg = form->value ? required_argument : no_argument,
			.val = FIRST_OPTION + (int)command->options[i],
		};
		if (form->letter)
			letter += sprintf(letter, "%c%s", form->letter, form->value ? ":" : "");
	}
	opterr = 0;
	for (int found; (found = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
		if (!option_of(command, found))
			return refuse_option(command, argv[optind - 1]);
		line->options[option_of(command, found)] = optarg ?: "";
	}
	for (const enum option_id *id = command->options; *id; id++)
		if (option_forms[*id].required && !line->options[*id])
			return usage_error(command, "%s is missing", option_forms[*id].name);
	return GO_ON;
}

static int take_arguments(char **words, struct command_line *line)
{
	const struct command *command = line->command;

	for (size_t i = 0; command->arguments[i]; i++) {
		if (strstr(command->arguments[i], "...")) {
			line->rest = words;
			return GO_ON;
		}
		if (*words)
			line->arguments[i] = *words++;
		else if (command->arguments[i][0] != '[')
			return usage_error(command, "%s is missing", command->arguments[i]);
	}
	if (*words)
		return usage_error(command,
				   command->arguments[0] ? "%s has too many arguments"
							 : "%s takes no arguments",
				   command->name);
	return GO_ON;
}

int parse_and_run(int argc, char **argv)
{
	struct command_line line = {0};
	int status = take_own_options(&argc, argv, &line);

	if (status != GO_ON)
		return status;
	line.command = find_command(argv[0]);
	if (!line.command)
		return EXIT_USAGE;
	status = take_options(argc, argv, &line);
	if (status == GO_ON)
		status = take_arguments(argv + optind, &line);
	return status == GO_ON ? line.command->run(&line) : status;
}
