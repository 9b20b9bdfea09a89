#include "src/control/audit.h"

#include <stdarg.h>

#include "src/common/fault.h"
#include "src/common/log.h"
#include "src/config/changes.h"

void audit(struct requester who, const char *format, ...)
{
	char preface[64];
	struct fault words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	snprintf(preface, sizeof(preface), "audit: uid %u pid %d: ", who.uid, who.pid);
	log_always(LOG_NOTICE, preface, words.text);
}

static void audit_change(void *who, const char *link, const char *text)
{
	audit(*(struct requester *)who, "link %s: %s", link, text);
}

size_t audit_changes(struct requester who, const struct config *before, const struct config *after)
{
	return config_changes(before, after, audit_change, &who);
}
