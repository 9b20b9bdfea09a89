/* Diagnoses of key agreement and certificates, beyond the reason why a link has no key. */
#ifndef MACSECD_STATUS_AGREEMENT_H
#define MACSECD_STATUS_AGREEMENT_H

#include <jansson.h>

#include "src/eap/eap.h"
#include "src/mka/status.h"

/** Appends to @p list. @p eap is NULL without certificates. */
void diagnose_agreement(json_t *list, const struct eap *eap, const struct mka_status *status);

#endif
