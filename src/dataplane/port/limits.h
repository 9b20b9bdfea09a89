/*
 * What there is only so much of. DPDK and the kernel would report these without a fix, or only
 * later, when the journal or a peer finds nothing left. For the control thread.
 */
#ifndef MACSECD_DATAPLANE_PORT_LIMITS_H
#define MACSECD_DATAPLANE_PORT_LIMITS_H

#include "src/common/fault.h"
#include "src/config/config.h"

/** Raises the limit on file descriptors as far as it goes, and checks a whole site before EAL. */
bool port_limits_check_site(const struct config *site, struct fault *fault);

/** Books the file descriptors and the device of a port that is about to open. */
bool port_limits_take(const struct port_config *config, struct fault *fault);

void port_limits_give_back(enum port_kind kind, const char *name);

/** Whether DPDK has a device for site->ports[index], after the site's new ports ahead of it. */
bool port_limits_allow_later(const struct config *site, size_t index, struct fault *why);

/** Whether the machine has @p bytes for port @p name. Linux would grant them, and then kill. */
bool port_limits_check_memory(const char *name, size_t bytes, struct fault *fault);

/** Says that DPDK has no memzone left for port @p name. @return false. */
bool port_limits_refuse_memzones(const char *name, struct fault *fault);

/** Says that port @p name cannot have the thread that it needs. @return false. */
bool port_limits_refuse_thread(const char *name, struct fault *fault);

#endif
