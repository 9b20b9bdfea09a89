/* An IP address and a port. */
#ifndef MACSECD_COMMON_ENDPOINT_H
#define MACSECD_COMMON_ENDPOINT_H

#include <stdbool.h>
#include <stdint.h>

/** It has no padding, so memcmp() compares two. Zeroed, it is no endpoint. */
struct endpoint {
	uint8_t address[16]; /**< IPv4 takes the first four bytes, and the rest are zero. */
	uint16_t port;
	uint16_t family; /**< AF_INET or AF_INET6. */
};

struct endpoint_text {
	char text[56];
};

/** From "192.0.2.1:4789", "[2001:db8::1]:4789" or "localhost:4789". The port may be 0. */
bool endpoint_parse(const char *text, struct endpoint *endpoint);

/** As endpoint_parse() takes it. */
struct endpoint_text endpoint_text(const struct endpoint *endpoint);

/** Without brackets or port. */
struct endpoint_text endpoint_address_text(const struct endpoint *endpoint);

/** Whether the address is 0.0.0.0 or ::, which stand for all of a host's. */
bool endpoint_is_wildcard(const struct endpoint *endpoint);

#endif
