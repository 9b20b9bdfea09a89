/* The status for people, laid out as `ip -s macsec show` is. */
#ifndef MACSECD_CTL_SHOW_H
#define MACSECD_CTL_SHOW_H

#include <jansson.h>
#include <stdio.h>

void show_status(const json_t *status, FILE *out);

/** Prints the diagnoses of @p owner, which is a link or the whole status, each after @p prefix. */
void show_diagnoses(const json_t *owner, const char *prefix, FILE *out);

struct shown {
	char text[2048];
};

/** A text field, made safe for a terminal. */
struct shown shown(const json_t *object, const char *key);

#endif
