/* The "tls" object of a link that has certificates. */
#ifndef MACSECD_STATUS_TLS_H
#define MACSECD_STATUS_TLS_H

#include <jansson.h>

#include "src/eap/eap.h"

/** A new reference. */
json_t *status_of_tls(const struct eap *eap);

#endif
