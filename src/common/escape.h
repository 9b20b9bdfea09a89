#ifndef MACSECD_COMMON_ESCAPE_H
#define MACSECD_COMMON_ESCAPE_H

#include <stddef.h>

/**
 * Copies as much of @p text as fits, with each control character as \xNN, so that no name can
 * forge a line or steer a terminal. @return @p buffer.
 */
char *escape_controls(char *buffer, size_t capacity, const char *text);

struct escaped_text {
	char text[4096];
};

/** The same, for use as an argument of printf. */
struct escaped_text escaped(const char *text);

#endif
