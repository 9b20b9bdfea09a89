/* macsecctl. Its commands are listed in src/ctl/commands.c. */
#include <stdio.h>

#include <sodium.h>

#include "src/ctl/fail.h"
#include "src/ctl/parser.h"

int main(int argc, char **argv)
{
	if (sodium_init() < 0)
		return fail(EXIT_FAILURE, "libsodium cannot start");

	int status = parse_and_run(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		return fail(EXIT_FAILURE, "cannot write the output: %m");
	return status;
}
