/* The parts of the status document that several views print. */
#ifndef MACSECD_CTL_STATUS_FIELDS_H
#define MACSECD_CTL_STATUS_FIELDS_H

#include <jansson.h>
#include <stdio.h>

#include "src/common/escape.h"

/** A text field, made safe for a terminal. */
struct escaped_text shown(const json_t *object, const char *key);

/** "up" or "down". */
const char *link_state(const json_t *link);

/** A link's "forwarded", "dropped" and "octets" in the @p direction "out" or "in". */
const json_t *link_totals(const json_t *link, const char *direction);

/** Prints the diagnoses of @p owner, which is a link or the whole status. */
void show_diagnoses(const json_t *owner, FILE *out);

#endif
