/* The gateway. */
#include <getopt.h>
#include <stdlib.h>

#include "src/common/exit_status.h"
#include "src/common/key_traces.h"
#include "src/control/daemon.h"
#include "src/control/guard.h"

static const char usage[] =
	"Usage: macsecd -c SITE.toml [--check [--as PATH] | --ports-down] [--summary FILE]\n"
	"\n"
	"Protects Ethernet links with MACsec (IEEE 802.1AE). Runs in the foreground until\n"
	"SIGTERM, or until its input ends if every input is a pcap file. SIGHUP reloads.\n"
	"\n"
	"  -c, --config FILE   the site file; `macsecctl init` writes a first pair\n"
	"      --check         validate the file and exit, without touching a port\n"
	"      --as PATH       with --check: as if the file had been moved to PATH already\n"
	"      --ports-down    take down the interfaces that forward link loss, and exit\n"
	"      --summary FILE  on exit, write what `macsecctl show --json` would print\n"
	"  -h, --help          print this and exit\n"
	"  -V, --version       print the version and exit\n"
	"\n"
	"Exit status: 0, 1 after a failure, 2 for a bad command line or site file.\n";

static int refuse(const char *reason)
{
	if (reason)
		fprintf(stderr, "macsecd: %s\n", reason);
	fputs("Try `macsecd --help`.\n", stderr);
	return EXIT_USAGE;
}

enum task {
	TASK_RUN,
	TASK_CHECK,
	TASK_PORTS_DOWN,
};

static int run(const char *path, enum task task, struct config_options options)
{
	key_traces_lock_stack();
	key_traces_lock_libraries();
	options.strict_dates = task == TASK_CHECK;

	struct config *config = config_load_with(path, options, stderr);
	int status = EXIT_SUCCESS;

	if (!config)
		return EXIT_USAGE;
	if (task == TASK_RUN)
		return daemon_run(path, config, options.summary_path);
	if (task == TASK_CHECK)
		printf("%s is valid: %zu link%s\n", path, config->link_count,
		       config->link_count == 1 ? "" : "s");
	else if (!guard_take_ports_down(config))
		status = EXIT_FAILURE;
	config_free(config);
	return status;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{"config", required_argument, NULL, 'c'},  {"check", no_argument, NULL, 'k'},
		{"summary", required_argument, NULL, 's'}, {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},       {"ports-down", no_argument, NULL, 'd'},
		{"as", required_argument, NULL, 'a'},      {0},
	};
	const char *path = NULL;
	struct config_options reading = {0};
	bool check_only = false, ports_down = false;

	for (int option; (option = getopt_long(argc, argv, "c:hV", options, NULL)) != -1;) {
		switch (option) {
		case 'c':
			path = optarg;
			break;
		case 'k':
			check_only = true;
			break;
		case 'd':
			ports_down = true;
			break;
		case 's':
			reading.summary_path = optarg;
			break;
		case 'a':
			reading.future_path = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		case 'V':
			puts("macsecd " MACSECD_VERSION);
			return EXIT_SUCCESS;
		default:
			return refuse(NULL);
		}
	}
	if (optind < argc)
		return refuse("unexpected argument: the site file goes after -c");
	if (!path)
		return refuse("name a site file with -c");
	if (reading.future_path && !check_only)
		return refuse(
			"--as is only for --check, since a reload reads the file where it is");
	if (check_only && ports_down)
		return refuse("--check touches no port, so it does not go with --ports-down");
	if (check_only || ports_down)
		return run(path, check_only ? TASK_CHECK : TASK_PORTS_DOWN, reading);

	guard_start();

	const int status = run(path, TASK_RUN, reading);

	guard_dismiss();
	return status;
}
