#include "src/ctl/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/common/escape.h"
#include "src/common/fault.h"
#include "src/common/field.h"
#include "src/common/unix_socket.h"
#include "src/config/config.h"
#include "src/control/request.h"
#include "src/ctl/fail.h"

enum {
	PATIENCE_SECONDS = 60, /* A daemon that is starting answers once its ports are up. */
	LONG_REPLY_BYTES = 256 << 10,
	LOWEST_PRIORITY = 19,
};

static bool reach(int socket, const char *path, struct fault *fault)
{
	struct timeval patience = {.tv_sec = PATIENCE_SECONDS};

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	return unix_socket_connect(socket, path) ||
	       fault_set(fault, "cannot reach macsecd at %s: %m; %s", path,
			 errno == EACCES ? "run this as the daemon's user"
					 : "start it, or name its control socket with -s");
}

static bool send_request(int socket, struct client_request request, struct fault *fault)
{
	json_t *object = json_pack("{s:s, s:s*, s:o*, s:o*}", "command", request.command, "link",
				   request.link, "now", request.now ? json_true() : NULL, "dry_run",
				   request.dry_run ? json_true() : NULL);
	char line[REQUEST_MAX_BYTES];

	json_object_update(object, request.more);

	size_t length = json_dumpb(object, line, sizeof(line), JSON_COMPACT);
	bool whole = length > 0 && length < sizeof(line) &&
		     (!request.link || json_object_get(object, "link"));

	json_decref(object);
	if (!whole)
		return fault_set(fault, "no link can have that name: it is too long, or not UTF-8");
	line[length++] = '\n';
	return send(socket, line, length, MSG_NOSIGNAL) == (ssize_t)length ||
	       fault_set(fault, "cannot send to macsecd: %m");
}

/* All of the line is read before any is parsed, since the daemon gives a reply only so long. */
static json_t *receive_reply(FILE *stream, struct fault *fault)
{
	char *line = NULL;
	const ssize_t length = getline(&line, &(size_t){0}, stream);

	/* A crowd of clients that parse a hub's status must not starve its key agreement of CPU. */
	if (length > LONG_REPLY_BYTES)
		setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);

	json_t *reply = length > 0 ? json_loadb(line, length, 0, NULL) : NULL;

	free(line);
	if (json_is_integer(json_object_get(reply, "exit")))
		return reply;
	json_decref(reply);
	fault_set(fault, "macsecd stopped, or gave no answer within %d s; see its log",
		  PATIENCE_SECONDS);
	return NULL;
}

static json_t *exchange(const char *socket_path, struct client_request request, FILE **stream,
			struct fault *fault)
{
	int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	*stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");
	if (!*stream) {
		fault_set(fault, "cannot open a socket: %m");
		if (descriptor >= 0)
			close(descriptor);
		return NULL;
	}
	return reach(descriptor, socket_path, fault) && send_request(descriptor, request, fault)
		       ? receive_reply(*stream, fault)
		       : NULL;
}

/* The daemon's words quote names from the site file, which must not steer a terminal. */
static void print_lines(const char *text, FILE *out)
{
	for (const char *end; *text; text = *end ? end + 1 : end) {
		char line[sizeof(struct escaped_text)];

		end = strchrnul(text, '\n');
		snprintf(line, sizeof(line), "%.*s", (int)(end - text), text);
		fprintf(out, "%s\n", escaped(line).text);
	}
}

json_t *client_ask_and_listen(const char *socket_path, struct client_request request, FILE **stream)
{
	char *usual_path = config_default_control();
	struct fault fault = {"out of memory"};

	*stream = NULL;

	json_t *reply =
		usual_path ? exchange(socket_path ?: usual_path, request, stream, &fault) : NULL;

	free(usual_path);
	if (reply)
		print_lines(field_text(reply, "err"), stderr);
	else
		fail(EXIT_FAILURE, "%s", fault.text);
	return reply;
}

json_t *client_ask(const char *socket_path, struct client_request request)
{
	FILE *stream;
	json_t *reply = client_ask_and_listen(socket_path, request, &stream);

	if (stream)
		fclose(stream);
	return reply;
}

void client_print_out(const json_t *reply)
{
	print_lines(field_text(reply, "out"), stdout);
}

void client_print_json(const json_t *part)
{
	json_dumpf(part, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
	putchar('\n');
}

void client_print_new_json(json_t *result)
{
	client_print_json(result);
	json_decref(result);
}

int client_finish(json_t *reply)
{
	int status = (int)field_integer(reply, "exit");

	json_decref(reply);
	return status;
}
