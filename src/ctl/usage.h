/* The help and the usage errors, made from the table of commands. */
#ifndef MACSECD_CTL_USAGE_H
#define MACSECD_CTL_USAGE_H

#include <stdio.h>

#include "src/ctl/command.h"

/** config/completion.bash reads this: only a command's first line has two spaces and a letter. */
void usage_print_help(FILE *out);

/** Says what is wrong with a command line, and how @p command is written. @return EXIT_USAGE. */
int usage_error(const struct command *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
