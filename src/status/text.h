#ifndef MACSECD_STATUS_TEXT_H
#define MACSECD_STATUS_TEXT_H

#include <jansson.h>

/** A JSON string of text that need not be UTF-8, as a path need not. NULL for NULL. */
json_t *status_text(const char *text);

#endif
