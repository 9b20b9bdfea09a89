#include "src/ctl/echo.h"

#include "src/common/field.h"
#include "src/ctl/client.h"
#include "src/ctl/fail.h"

int echo_send(const struct command_line *line, int size, int wait_ms, struct echo_result *answer)
{
	const char *peer = line->options[OPTION_PEER];
	json_t *more = json_pack("{si si}", "size", size, "wait_ms", wait_ms);

	if (peer && json_object_set_new(more, "peer", json_string(peer)) != 0) {
		json_decref(more);
		return fail(EXIT_USAGE, "no peer can have that name: it is not UTF-8");
	}

	json_t *reply = client_ask(
		line->socket_path,
		(struct client_request){line->command->name, line->arguments[0], .more = more});
	const json_t *echo = json_object_get(reply, "echo");

	json_decref(more);
	*answer = (struct echo_result){json_is_number(json_object_get(echo, "rtt_ms")),
				       field_number(echo, "rtt_ms"),
				       (int)field_integer(echo, "size"),
				       (int)field_integer(echo, "carrier_mtu"),
				       (int)field_integer(echo, "usable_mtu"),
				       ""};
	snprintf(answer->peer, sizeof(answer->peer), "%s", field_text(echo, "peer"));
	return reply ? client_finish(reply) : EXIT_FAILURE;
}
