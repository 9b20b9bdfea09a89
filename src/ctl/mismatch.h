/* Everything that keeps two ends of one link from working together. */
#ifndef MACSECD_CTL_MISMATCH_H
#define MACSECD_CTL_MISMATCH_H

#include "src/config/config.h"

struct link_end {
	const char *path; /**< Of its site file. */
	const struct link_config *link;
	const struct port_config *secure_port;
};

/** Prints a line for each, with fingerprints in place of keys. @return How many there were. */
size_t print_mismatches(struct link_end a, struct link_end b);

#endif
