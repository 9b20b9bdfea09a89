/* macsecctl ciphers: the suites, and the kernels that this CPU runs. */
#include <stdio.h>

#include <macsec/suite.h>

#include "src/ctl/command.h"

static const char *const standings[] = {
	[MACSEC_STANDING_IEEE] = "ieee",
	[MACSEC_STANDING_EXTENDED] = "extended",
	[MACSEC_STANDING_INTEGRITY_ONLY] = "integrity-only",
	[MACSEC_STANDING_RESEARCH] = "research",
};

static void print_kernels(const struct macsec_suite *suite, const char *quote)
{
	const struct macsec_kernel *kernel;

	for (size_t i = 0; (kernel = macsec_kernel_at(suite, i)); i++)
		printf("%s%s%s%s", i ? ", " : "", quote, macsec_kernel_name(kernel), quote);
}

/* Every name is our own and plain ASCII, so nothing needs escaping. */
static void print_json(void)
{
	const struct macsec_suite *suite;

	for (size_t i = 0; (suite = macsec_suite_at(i)); i++) {
		printf("%s  {\"name\": \"%s\", \"key_bytes\": %u, \"pn_bits\": %u, \"kind\": "
		       "\"%s\", "
		       "\"kernels\": [",
		       i ? ",\n" : "[\n", suite->name, suite->key_bytes, suite->pn_bits,
		       standings[suite->standing]);
		print_kernels(suite, "\"");
		printf("]}");
	}
	puts("\n]");
}

static void print_table(void)
{
	const struct macsec_suite *suite;

	printf("%-19s%-16s%-10s%-9s%s\n", "cipher", "kind", "key bits", "PN bits",
	       "kernels on this CPU, the default first");
	for (size_t i = 0; (suite = macsec_suite_at(i)); i++) {
		printf("%-19s%-16s%-10u%-9u", suite->name, standings[suite->standing],
		       8 * suite->key_bytes, suite->pn_bits);
		print_kernels(suite, "");
		puts(macsec_kernel_at(suite, 0) ? "" : "(none)");
	}
}

int run_ciphers(const struct command_line *line)
{
	if (line->options[OPTION_JSON])
		print_json();
	else
		print_table();
	return EXIT_SUCCESS;
}
