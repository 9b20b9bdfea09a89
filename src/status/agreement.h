/* Diagnoses of key agreement and certificates, beyond the reason why a link has no key. */
#ifndef MACSECD_STATUS_AGREEMENT_H
#define MACSECD_STATUS_AGREEMENT_H

#include <jansson.h>

#include "src/link/key_source.h"

/** Appends to @p list, for a source that agrees its keys. */
void diagnose_agreement(json_t *list, const struct key_source *keys);

#endif
