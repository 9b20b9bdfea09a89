#ifndef MACSECD_CTL_WATCH_H
#define MACSECD_CTL_WATCH_H

#include "src/common/fault.h"

/** Prints each link's rates every @p seconds: @p count times, or for ever if that is 0. */
bool watch_rates(const char *socket_path, double seconds, unsigned long count, struct fault *fault);

#endif
