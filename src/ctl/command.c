#include "src/ctl/command.h"

#include <stdarg.h>

#include "src/config/suggest.h"

int command_fail(int status, const char *format, ...)
{
	va_list arguments;

	fputs("macsecctl: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	return status;
}

bool command_parse(int argc, char **argv, const struct option *options, const char **values,
		   int min, int max)
{
	int index, found;

	optind = 0;
	while ((found = getopt_long(argc, argv, "", options, &index)) == 0)
		values[index] = optarg ? optarg : "";
	if (found == -1 && argc - optind >= min && argc - optind <= max)
		return true;
	command_fail(EXIT_USAGE, "%s: %s; see macsecctl --help", argv[0],
		     found != -1           ? "bad option"
		     : argc - optind < min ? "a site file is missing"
					   : "too many arguments");
	return false;
}

const struct macsec_suite *command_suite(const char *name)
{
	const struct macsec_suite *suite = macsec_suite_find(name);
	const char *nearest = suite ? NULL : suggest_suite(name);

	if (nearest)
		command_fail(EXIT_USAGE, "unknown cipher; did you mean %s?", nearest);
	else if (!suite)
		command_fail(EXIT_USAGE, "unknown cipher; `macsecctl ciphers` lists them");
	return suite;
}
