/* Bytes that a test writes as hex, with spaces where they help. */
#ifndef MACSECD_TESTS_UNIT_HEX_H
#define MACSECD_TESTS_UNIT_HEX_H

#include <string.h>

#include <sodium.h>

#include "tests/unit/unit.h"

/** @return How many bytes it wrote. */
static inline size_t from_hex(const char *hex, uint8_t *bytes, size_t room)
{
	size_t length;

	assert_int_equal(sodium_hex2bin(bytes, room, hex, strlen(hex), " ", &length, NULL), 0);
	return length;
}

#endif
