/* The gateway's process, from its start to its end. */
#ifndef MACSECD_CONTROL_DAEMON_H
#define MACSECD_CONTROL_DAEMON_H

#include "src/config/config.h"

/**
 * Runs the gateway until a signal stops it or its input files end. Takes @p config, which came from
 * @p config_path. Then writes the status to @p summary_path, unless that is NULL.
 * @return The exit status.
 */
int daemon_run(const char *config_path, struct config *config, const char *summary_path);

#endif
