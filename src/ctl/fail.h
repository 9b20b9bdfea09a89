/* How macsecctl says that something went wrong. */
#ifndef MACSECD_CTL_FAIL_H
#define MACSECD_CTL_FAIL_H

#include <stdarg.h>

#include "src/common/exit_status.h"

/** Prints a line to standard error. @return @p status. */
int fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
int vfail(int status, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));

/** Warns on standard error, and in a comment of the script or file that is being printed. */
void warn_in_export(const char *text);

#endif
