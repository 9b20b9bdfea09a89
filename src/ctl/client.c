#include "src/ctl/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/common/exit_status.h"
#include "src/ctl/call.h"
#include "src/ctl/show.h"
#include "src/ctl/watch.h"

static int complain(int status, const char *text)
{
	fprintf(stderr, "macsecctl: %s\n", text);
	return status;
}

static void print_text(const json_t *text, FILE *stream)
{
	if (json_is_string(text))
		fputs(json_string_value(text), stream);
}

static void print_json(const json_t *status, FILE *stream)
{
	json_dumpf(status, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
	fputc('\n', stream);
}

static int relay(const char *socket_path, struct call call,
		 void (*print_status)(const json_t *, FILE *))
{
	struct fault fault;
	json_t *reply = call_daemon(socket_path, call, &fault);

	if (!reply)
		return complain(EXIT_FAILURE, fault.text);

	const json_t *status = json_object_get(reply, "status");
	int exit_status = (int)json_integer_value(json_object_get(reply, "exit"));

	print_text(json_object_get(reply, "err"), stderr);
	print_text(json_object_get(reply, "out"), stdout);
	if (status && print_status)
		print_status(status, stdout);
	json_decref(reply);
	if (fflush(stdout) != 0 || ferror(stdout))
		return complain(EXIT_FAILURE, "cannot write to standard output");
	return exit_status;
}

static bool read_number(const char *text, double least, double most, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end != text && *end == '\0' && *value >= least && *value <= most;
}

static int watch(const char *socket_path, int argc, char **argv)
{
	double seconds = 1;
	double count = 0;
	struct fault fault;

	for (int i = 1; i < argc; i += 2) {
		const char *value = i + 1 < argc ? argv[i + 1] : "";

		if (strcmp(argv[i], "--interval") == 0 && read_number(value, 0.1, 86400, &seconds))
			continue;
		if (strcmp(argv[i], "--count") == 0 && read_number(value, 1, 1e9, &count))
			continue;
		return complain(EXIT_USAGE,
				"usage: macsecctl watch [--interval SECONDS] [--count N], "
				"with SECONDS from 0.1 to 86400");
	}
	if (!watch_rates(socket_path, seconds, (unsigned long)count, &fault))
		return complain(EXIT_FAILURE, fault.text);
	return EXIT_SUCCESS;
}

int client_run(const char *socket_path, int argc, char **argv)
{
	const char *command = argv[0];

	if (strcmp(command, "show") == 0) {
		if (argc == 1 || (argc == 2 && strcmp(argv[1], "--json") == 0))
			return relay(socket_path, (struct call){.command = command},
				     argc == 1 ? show_status : print_json);
		return complain(EXIT_USAGE, "usage: macsecctl show [--json]");
	}
	if (strcmp(command, "watch") == 0)
		return watch(socket_path, argc, argv);
	if (strcmp(command, "reload") == 0) {
		if (argc == 1 || (argc == 2 && strcmp(argv[1], "--now") == 0))
			return relay(socket_path, (struct call){command, .now = argc == 2}, NULL);
		return complain(
			EXIT_USAGE,
			"usage: macsecctl reload [--now] (the daemon reads its own site file)");
	}
	if (argc == 2 || (argc == 3 && strcmp(argv[1], "--") == 0))
		return relay(socket_path, (struct call){command, .link = argv[argc - 1]}, NULL);
	return complain(EXIT_USAGE, "usage: macsecctl rekey LINK, or macsecctl reset-rx LINK");
}
