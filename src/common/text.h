/* Protocol values as people write them. */
#ifndef MACSECD_COMMON_TEXT_H
#define MACSECD_COMMON_TEXT_H

#include <stddef.h>
#include <stdint.h>

/** Returned by value, so that a call can stand in a printf() argument list. */
struct short_text {
	char text[32];
};

struct hex_text {
	char text[65];
};

/** Up to 32 bytes in hex. */
struct hex_text hex_text(const uint8_t *bytes, size_t count);

/** As "02:00:00:00:00:0a". */
struct short_text address_text(const uint8_t address[6]);

/** As "02:00:00:00:00:0a/1". */
struct short_text sci_text(uint64_t sci);

/** As "2030-01-31T12:00:00Z". */
struct short_text time_text(int64_t unix_time);

/** The PN after @p last_pn in decimal, even if that is 2^64. */
struct short_text next_pn_text(uint64_t last_pn);

#endif
