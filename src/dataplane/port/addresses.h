/* Which of the host's interfaces have IP addresses. */
#ifndef MACSECD_DATAPLANE_PORT_ADDRESSES_H
#define MACSECD_DATAPLANE_PORT_ADDRESSES_H

#include <stdbool.h>

struct addresses {
	bool ipv4;
	bool ipv6;
	bool ipv4_on_host; /**< On any interface but loopback. */
};

/** Any thread. The answer may be up to 2 s old, and is all false if the kernel gives none. */
struct addresses addresses_of(const char *interface);

#endif
