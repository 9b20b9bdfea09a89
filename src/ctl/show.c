/* macsecctl show: the daemon's status document, in one of three forms. */
#include "src/ctl/client.h"
#include "src/ctl/status_brief.h"
#include "src/ctl/status_full.h"
#include "src/ctl/usage.h"

int run_show(const struct command_line *line)
{
	const bool brief = line->options[OPTION_BRIEF], json = line->options[OPTION_JSON];

	if (brief && json)
		return usage_error(line->command, "--brief and --json are two forms; choose one");

	json_t *reply = client_ask(line->socket_path,
				   (struct client_request){"show", .link = line->arguments[0]});

	if (!reply)
		return EXIT_FAILURE;

	const json_t *status = json_object_get(reply, "status");

	client_print_out(reply);
	if (status && json)
		client_print_json(status);
	else if (status && brief)
		print_brief_status(status, stdout);
	else if (status)
		print_full_status(status, stdout);
	return client_finish(reply);
}
