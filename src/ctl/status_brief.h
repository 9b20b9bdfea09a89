/* The status as a table, with a line for each link. */
#ifndef MACSECD_CTL_STATUS_BRIEF_H
#define MACSECD_CTL_STATUS_BRIEF_H

#include <jansson.h>
#include <stdio.h>

void print_brief_status(const json_t *status, FILE *out);

#endif
