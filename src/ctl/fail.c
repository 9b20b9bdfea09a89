#include "src/ctl/fail.h"

#include <stdio.h>

int vfail(int status, const char *format, va_list arguments)
{
	fputs("macsecctl: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	return status;
}

int fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfail(status, format, arguments);
	va_end(arguments);
	return status;
}

void warn_in_export(const char *text)
{
	printf("# warning: %s\n", text);
	fprintf(stderr, "warning: %s\n", text);
}
