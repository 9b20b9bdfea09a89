#include "src/control/request.h"

#include <string.h>

#include "src/common/array.h"

static const struct {
	const char *name;
	bool takes_link;
	bool needs_link;
} commands[] = {
	[REQUEST_SHOW] = {"show", true, false},
	[REQUEST_RELOAD] = {"reload", false, false},
	[REQUEST_REKEY] = {"rekey", true, true},
	[REQUEST_RESET_RX] = {"reset-rx", true, true},
};

static bool interpret(json_t *object, struct request *request, struct fault *fault)
{
	const char *name;
	int now = false, dry_run = false;

	*request = (struct request){0};
	if (json_unpack(object, "{s:s, s?s, s?b, s?b !}", "command", &name, "link", &request->link,
			"now", &now, "dry_run", &dry_run) != 0)
		return fault_set(fault, "a request is one line of JSON, with a \"command\" and "
					"perhaps a \"link\"");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(name, commands[i].name) != 0)
			continue;
		if (request->link ? !commands[i].takes_link : commands[i].needs_link)
			return fault_set(fault, "%s takes %s link", name,
					 commands[i].takes_link ? "a" : "no");
		if ((now || dry_run) && i != REQUEST_RELOAD)
			return fault_set(fault, "only reload takes \"%s\"",
					 now ? "now" : "dry_run");
		request->command = i;
		request->now = now;
		request->dry_run = dry_run;
		return true;
	}
	return fault_set(fault, "unknown command; there are show, reload, rekey and reset-rx");
}

json_t *request_parse(const char *line, size_t length, struct request *request, struct fault *fault)
{
	json_t *object = json_loadb(line, length, JSON_REJECT_DUPLICATES, NULL);

	if (interpret(object, request, fault))
		return object;
	json_decref(object);
	return NULL;
}
