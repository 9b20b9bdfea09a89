#include "src/control/audit.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/common/fault.h"
#include "src/common/log.h"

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
