/* Values written in hex: keys, salts, addresses, SCIs. The read_*() behave as value.h says. */
#ifndef MACSECD_CONFIG_HEX_H
#define MACSECD_CONFIG_HEX_H

#include "src/config/reader.h"

#define DECIMAL_DIGITS "0123456789"
#define HEX_DIGITS DECIMAL_DIGITS "abcdefABCDEF"

struct hex {
	const char *text; /**< After any 0x. */
	size_t text_bytes;
	size_t digits;
	const char *problem; /**< NULL, or what is wrong and the fix, to follow the value's name. */
};

/** Allows 0x in front, and colons, dashes, dots or white space between bytes. */
struct hex hex_scan(const char *text, size_t bytes);

/** Scans a node, which need not be a string. */
struct hex hex_scan_node(const struct node *node);

/** Stores the digits / 2 bytes of a value that has no problem. */
void hex_decode(const struct hex *hex, uint8_t *bytes);

/** @return The number of bytes, which is @p min to @p max, or 0. */
size_t read_hex(struct reader *reader, const struct node *node, size_t min, size_t max,
		uint8_t *bytes);

/** From "02:00:00:00:00:0a/1" or 16 hex digits. A NUL must follow @p text. */
bool sci_parse(const char *text, size_t bytes, uint64_t *sci);

bool read_sci(struct reader *reader, const struct node *node, uint64_t *sci);
bool read_ssci(struct reader *reader, const struct node *node, uint32_t *ssci);

#endif
