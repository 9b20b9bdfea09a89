/* macsecctl keygen: one fresh key. */
#include "src/ctl/cipher_option.h"
#include "src/ctl/key_file.h"

int run_keygen(const struct command_line *line)
{
	const struct macsec_suite *suite = cipher_option(line);

	if (!suite)
		return EXIT_USAGE;
	return write_key_file(line->arguments[0], suite->key_bytes) ? EXIT_SUCCESS : EXIT_FAILURE;
}
