/*
 * The counters of `show`, through DPDK telemetry. Its threads ask the control thread for a fresh
 * document, so they touch nothing that a reload may change.
 */
#ifndef MACSECD_DATAPLANE_EAL_TELEMETRY_H
#define MACSECD_DATAPLANE_EAL_TELEMETRY_H

#include <jansson.h>

/** Registers the commands, once. @return A descriptor that is readable when asked, or -1. */
int telemetry_open(void);

/** Answers whoever asked. Takes over @p status, which must share no value with other JSON. */
void telemetry_answer(json_t *status);

#endif
