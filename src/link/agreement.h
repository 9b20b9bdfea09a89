/* A key source: joins a link to an MKA entity. MKPDUs and time go in; MKPDUs and SAs come out. */
#ifndef MACSECD_LINK_AGREEMENT_H
#define MACSECD_LINK_AGREEMENT_H

#include "src/link/key_source.h"

extern const struct key_source_type agreed_key_source;

#endif
