#include "src/status/text.h"

#include <stdlib.h>
#include <string.h>

json_t *status_text(const char *text)
{
	json_t *string = json_string(text);
	char *ascii = string || !text ? NULL : strdup(text);

	if (!ascii)
		return string;
	for (char *next = ascii; *next; next++)
		if (*next & 0x80)
			*next = '?';
	string = json_string(ascii);
	free(ascii);
	return string;
}
