/* macsecctl reload: the daemon reads its own site file, and says what came of it. */
#include "src/ctl/client.h"
#include "src/ctl/command.h"

int run_reload(const struct command_line *line)
{
	const struct client_request request = {
		.command = "reload",
		.now = line->options[OPTION_NOW],
		.dry_run = line->options[OPTION_DRY_RUN],
	};
	json_t *reply = client_ask(line->socket_path, request);

	if (!reply)
		return EXIT_FAILURE;

	/* A daemon that refused the request itself has no outcome to report. */
	const json_t *outcome = json_object_get(reply, "reload");

	if (!line->options[OPTION_JSON])
		client_print_out(reply);
	else if (outcome)
		client_print_json(outcome);
	return client_finish(reply);
}
