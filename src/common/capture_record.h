/* A capture on the control socket: after the reply's line, a row of records in the host's order. */
#ifndef MACSECD_COMMON_CAPTURE_RECORD_H
#define MACSECD_COMMON_CAPTURE_RECORD_H

#include <stdint.h>

enum {
	CAPTURE_MAX_FRAME_BYTES = 16384,
	CAPTURE_MAX_INSTRUCTIONS = 140, /**< Of a filter, which must fit in one request. */
};

enum capture_end {
	CAPTURE_GOES_ON, /**< A frame follows. After any other, nothing does. */
	CAPTURE_ENDED,   /**< The client has shut its half of the connection. */
	CAPTURE_LINK_GONE,
};

struct capture_record {
	uint64_t time_ns; /**< Since 1970. */
	uint64_t missed;  /**< Frames so far that matched, and for which there was no room. */
	uint32_t length;
	uint32_t end; /**< An enum capture_end. */
};

#endif
