#include "src/common/escape.h"

#include <stdbool.h>
#include <stdio.h>

char *escape_controls(char *buffer, size_t capacity, const char *text)
{
	size_t length = 0;

	for (const unsigned char *byte = (const unsigned char *)text;
	     *byte && length + sizeof("\\x00") <= capacity; byte++) {
		/* U+0080 to U+009F are controls too. */
		bool upper_control = byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] <= 0x9f;

		byte += upper_control;
		if (upper_control || *byte < 0x20 || *byte == 0x7f)
			length += snprintf(buffer + length, capacity - length, "\\x%02x", *byte);
		else
			buffer[length++] = (char)*byte;
	}
	buffer[length] = '\0';
	return buffer;
}

struct escaped_text escaped(const char *text)
{
	struct escaped_text result;

	escape_controls(result.text, sizeof(result.text), text);
	return result;
}
