#include "src/control/request.h"

#include <string.h>

#include "src/common/array.h"

#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct form {
	const char *name;
	bool takes_link;
	bool needs_link;
	const char *const *fields; /* Beside those two. */
} forms[] = {
	[REQUEST_SHOW] = {"show", true, false, NULL},
	[REQUEST_RELOAD] = {"reload", false, false, FIELDS("now", "dry_run")},
	[REQUEST_REKEY] = {"rekey", true, true, NULL},
	[REQUEST_RESET_RX] = {"reset-rx", true, true, NULL},
	[REQUEST_CLEAR] = {"clear", true, true, NULL},
	[REQUEST_PING] = {"ping", true, true, FIELDS("peer", "size", "wait_ms")},
	[REQUEST_PATH_MTU] = {"path-mtu", true, true, FIELDS("peer", "size", "wait_ms")},
	[REQUEST_CAPTURE] = {"capture", true, true, FIELDS("secure", "filter")},
};

static bool takes_field(const struct form *form, const char *key)
{
	for (const char *const *field = form->fields; field && *field; field++)
		if (strcmp(key, *field) == 0)
			return true;
	return strcmp(key, "command") == 0 || strcmp(key, "link") == 0;
}

static bool fits(json_t *object, const struct form *form, struct fault *fault)
{
	const char *key;
	const json_t *value;

	if (json_object_get(object, "link") ? !form->takes_link : form->needs_link)
		return fault_set(fault, "%s takes %s link", form->name,
				 form->takes_link ? "a" : "no");
	json_object_foreach(object, key, value)
		if (!takes_field(form, key) && !json_is_false(value))
			return fault_set(fault, "%s takes no \"%s\"", form->name, key);
	return true;
}

static bool interpret(json_t *object, struct request *request, struct fault *fault)
{
	const char *name;
	int now = false, dry_run = false, secure = false;

	*request = (struct request){0};
	if (json_unpack(object, "{s:s, s?s, s?b, s?b, s?s, s?i, s?i, s?b, s?o !}", "command", &name,
			"link", &request->link, "now", &now, "dry_run", &dry_run, "peer",
			&request->peer, "size", &request->size, "wait_ms", &request->wait_ms,
			"secure", &secure, "filter", &request->filter) != 0)
		return fault_set(fault, "a request is one line of JSON, with a \"command\" and "
					"perhaps a \"link\"");
	request->now = now;
	request->dry_run = dry_run;
	request->secure = secure;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (strcmp(name, forms[i].name) == 0) {
			request->command = i;
			return fits(object, &forms[i], fault);
		}
	}
	return fault_set(fault,
			 "unknown command; there are show, reload, rekey, reset-rx, clear, ping, "
			 "path-mtu and capture");
}

json_t *request_parse(const char *line, size_t length, struct request *request, struct fault *fault)
{
	json_t *object = json_loadb(line, length, JSON_REJECT_DUPLICATES, NULL);

	if (interpret(object, request, fault))
		return object;
	json_decref(object);
	return NULL;
}
