/* What the tests of ports share: EAL without hugepages, and a network and a folder of their own. */
#ifndef MACSECD_TESTS_PORT_LAB_H
#define MACSECD_TESTS_PORT_LAB_H

#include <unistd.h>

#include "src/common/clock.h"
#include "src/dataplane/port.h"
#include "tests/unit/unit.h"

/** For cmocka's group. EAL starts for a site with no ports, so every port is a later one. */
int lab_start(void **state);
int lab_stop(void **state);

/** Skips the test unless the process has a network namespace of its own, and is not emulated. */
void lab_need_network(void);

/** Runs `ip` with @p words, which are separated by spaces. */
void lab_ip(const char *words);

/** A clear port, named after its device. A memif port is a client. */
struct port_config lab_config(enum port_kind kind, char *device, uint32_t mtu);

struct port *lab_open(struct port_config config);

/** Checks that the port is refused with a message that holds both the limit and the fix. */
void lab_expect_refusal(struct port_config config, const char *limit, const char *fix);

unsigned int lab_memzones(void);

#define AWAIT(condition)                                                                           \
	for (uint64_t deadline_ms = clock_ms() + 30000; !(condition); usleep(1000))                \
		if (clock_ms() > deadline_ms)                                                      \
	fail_msg("%s did not come true", #condition)

#endif
