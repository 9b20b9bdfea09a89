/* What the offline commands share: their command lines and their complaints. */
#ifndef MACSECD_CTL_COMMAND_H
#define MACSECD_CTL_COMMAND_H

#include <getopt.h>
#include <stdlib.h>

#include "src/config/config.h"
#include "src/ctl/offline.h"

#define DEFAULT_CIPHER "gcm-aes-xpn-256"

/** Prints a line to standard error. @return @p status. */
int command_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/**
 * Parses long options, and leaves optind at the first of @p min to @p max other arguments.
 * @p values has an entry for each option, which gets its argument, or "" if it takes none.
 */
bool command_parse(int argc, char **argv, const struct option *options, const char **values,
		   int min, int max);

/** The suite called @p name; or NULL, after a complaint. */
const struct macsec_suite *command_suite(const char *name);

#endif
