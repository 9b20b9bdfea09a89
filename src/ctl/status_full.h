/* The whole status for people, laid out as `ip -s macsec show` is. */
#ifndef MACSECD_CTL_STATUS_FULL_H
#define MACSECD_CTL_STATUS_FULL_H

#include <jansson.h>
#include <stdio.h>

void print_full_status(const json_t *status, FILE *out);

#endif
