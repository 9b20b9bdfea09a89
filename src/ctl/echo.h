/* One probe through a link, which the daemon sends and times. */
#ifndef MACSECD_CTL_ECHO_H
#define MACSECD_CTL_ECHO_H

#include "src/ctl/command.h"

enum {
	ECHO_PATIENCE_MS = 1000
};

struct echo_result {
	bool came;
	double rtt_ms;
	int size;
	int carrier_mtu; /**< These two only for path-mtu. */
	int usable_mtu;
	char peer[32];
};

/**
 * @p size is the frame's for ping, and the carrier's MTU for path-mtu.
 * @return The exit status. With any but success, the user has been told why.
 */
int echo_send(const struct command_line *line, int size, int wait_ms, struct echo_result *answer);

#endif
