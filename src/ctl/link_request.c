/* macsecctl rekey, reset-rx and clear, which only pass their name and a link to the daemon. */
#include "src/ctl/client.h"
#include "src/ctl/command.h"

int run_link_request(const struct command_line *line)
{
	const struct client_request request = {line->command->name, .link = line->arguments[0]};
	json_t *reply = client_ask(line->socket_path, request);

	if (!reply)
		return EXIT_FAILURE;
	client_print_out(reply);
	return client_finish(reply);
}
