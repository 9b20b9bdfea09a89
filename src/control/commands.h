/* What the daemon does when macsecctl, or a signal, asks. */
#ifndef MACSECD_CONTROL_COMMANDS_H
#define MACSECD_CONTROL_COMMANDS_H

#include "src/control/request.h"
#include "src/link/site.h"

/** @return A reply as server.h describes it. A change is in force by then. */
json_t *commands_answer(struct site *site, const char *config_path, const struct request *request);

#endif
