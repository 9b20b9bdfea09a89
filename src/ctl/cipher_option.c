#include "src/ctl/cipher_option.h"

#include "src/config/suggest.h"
#include "src/ctl/fail.h"

const struct macsec_suite *cipher_option(const struct command_line *line)
{
	const char *name = line->options[OPTION_CIPHER] ?: "gcm-aes-xpn-256";
	const struct macsec_suite *suite = macsec_suite_find(name);
	const char *nearest = suite ? NULL : suggest_suite(name);

	if (nearest)
		fail(EXIT_USAGE, "unknown cipher; did you mean %s?", nearest);
	else if (!suite)
		fail(EXIT_USAGE, "unknown cipher; `macsecctl ciphers` lists them");
	return suite;
}
