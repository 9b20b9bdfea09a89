/* The daemon's side of `macsecctl capture`: moves copies of frames from the workers to a client. */
#ifndef MACSECD_CONTROL_CAPTURES_H
#define MACSECD_CONTROL_CAPTURES_H

#include "src/control/request.h"
#include "src/link/site.h"

/** Takes over the request's stream, unless it fails. See src/common/capture_record.h. */
bool captures_begin(struct site *site, struct link *link, const struct request *request,
		    struct fault *fault);

/** Hangs up on every client. Call it before the site is cleared. */
void captures_end_all(void);

#endif
