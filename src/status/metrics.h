#ifndef MACSECD_STATUS_METRICS_H
#define MACSECD_STATUS_METRICS_H

#include <event2/buffer.h>
#include <jansson.h>

/** Appends the document that show prints, in Prometheus's text format 0.0.4. */
void metrics_write(struct evbuffer *out, const json_t *status);

#endif
