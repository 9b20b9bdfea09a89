/* macsecctl: finds the command, and hands over to src/client or src/offline. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <sodium.h>

#include "src/common/array.h"
#include "src/config/config.h"
#include "src/config/suggest.h"
#include "src/ctl/client.h"
#include "src/ctl/command.h"

static const char usage[] =
	"Usage: macsecctl [-s SOCKET] COMMAND [ARGUMENT...]\n"
	"\n"
	"Commands for a running macsecd:\n"
	"  show [--json]          links, keys in use, counters, and what is wrong\n"
	"  watch [--interval SECONDS] [--count N]\n"
	"                         live rates\n"
	"  reload [--now]         apply the site file again, all or nothing; --now ends\n"
	"                         removed keys without waiting for their successors\n"
	"  rekey LINK             move to the next key\n"
	"  reset-rx LINK          accept a peer that has restarted its packet numbers\n"
	"\n"
	"Commands that need no daemon:\n"
	"  init [--cipher NAME] [--mka] [--clear PORT] [--secure PORT]\n"
	"       [--clear-b PORT] [--secure-b PORT] [FOLDER]\n"
	"                         write site-a.toml and site-b.toml with fresh keys; a PORT is\n"
	"                         an interface, a PCI address, or KIND=DEVICE such as xdp=eth1\n"
	"  keygen [--cipher NAME] [FILE]\n"
	"                         print a fresh key, or write it to a new private file\n"
	"  compare [--link NAME] A.toml B.toml\n"
	"                         name every mismatch between two ends\n"
	"  export-linux [--link NAME] [--dev INTERFACE] [--peer SCI] SITE.toml\n"
	"                         print the `ip macsec` commands for a Linux peer\n"
	"  ciphers [--json]       list the cipher suites, and their kernels on this CPU\n"
	"\n"
	"Options:\n"
	"  -s, --socket SOCKET    the daemon's control socket, if its site file sets one\n"
	"  -h, --help             print this text\n"
	"  -V, --version          print the version\n"
	"\n"
	"Exit status: 0, 1 for a failure or a mismatch, 2 for a bad command line or site file.\n";

static const struct command {
	const char *name;
	int (*run_offline)(int argc, char **argv); /* NULL if it is for the daemon. */
} commands[] = {
	{"show", NULL},
	{"watch", NULL},
	{"reload", NULL},
	{"rekey", NULL},
	{"reset-rx", NULL},
	{"init", offline_init},
	{"keygen", offline_keygen},
	{"compare", offline_compare},
	{"export-linux", offline_export_linux},
	{"ciphers", offline_ciphers},
};

static int run_online(const char *socket_path, int argc, char **argv)
{
	char *usual_path = config_default_control();
	int status = usual_path ? client_run(socket_path ?: usual_path, argc, argv)
				: command_fail(EXIT_FAILURE, "out of memory");

	free(usual_path);
	return status;
}

static int run(const char *socket_path, int argc, char **argv)
{
	const char *names[ARRAY_SIZE(commands) + 1] = {NULL};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		names[i] = commands[i].name;
		if (strcmp(argv[0], names[i]) == 0)
			return commands[i].run_offline ? commands[i].run_offline(argc, argv)
						       : run_online(socket_path, argc, argv);
	}

	const char *nearest = suggest_word(argv[0], names);

	if (nearest)
		return command_fail(EXIT_USAGE, "unknown command; did you mean %s?", nearest);
	return command_fail(EXIT_USAGE, "unknown command; see macsecctl --help");
}

static bool is(const char *argument, const char *short_form, const char *long_form)
{
	return strcmp(argument, short_form) == 0 || strcmp(argument, long_form) == 0;
}

/* Takes the options of macsecctl itself from anywhere before "--", and leaves the command's. */
static int parse_and_run(int argc, char **argv)
{
	const char *socket_path = NULL;
	bool options_ended = false;
	int kept = 0;

	for (int i = 1; i < argc; i++) {
		options_ended |= strcmp(argv[i], "--") == 0;

		const char *option = options_ended ? "" : argv[i];

		if (is(option, "-h", "--help"))
			return fputs(usage, stdout) < 0;
		if (is(option, "-V", "--version"))
			return puts("macsecctl " MACSECD_VERSION) < 0;
		if (is(option, "-s", "--socket")) {
			if (!(socket_path = argv[++i]))
				return command_fail(EXIT_USAGE, "-s needs the path of a socket");
		} else if (strncmp(option, "--socket=", strlen("--socket=")) == 0) {
			socket_path = argv[i] + strlen("--socket=");
		} else if (strncmp(option, "-s", strlen("-s")) == 0) {
			socket_path = argv[i] + strlen("-s");
		} else {
			argv[kept++] = argv[i];
		}
	}
	argv[kept] = NULL;
	if (kept == 0) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	return run(socket_path, kept, argv);
}

int main(int argc, char **argv)
{
	if (sodium_init() < 0)
		return command_fail(EXIT_FAILURE, "libsodium cannot start");

	int status = parse_and_run(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		return command_fail(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
	return status;
}
