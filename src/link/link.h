/*
 * A link as control sees it. Its SecY is never edited: every change builds a new one, which shares
 * the old one's PNs, replay windows and counters, and takes its place between two bursts.
 */
#ifndef MACSECD_LINK_LINK_H
#define MACSECD_LINK_LINK_H

#include "src/control/daemon.h"
#include "src/link/symptoms.h"
#include "src/secy/secy.h"

struct link {
	struct daemon *daemon;
	size_t index;
	const struct link_config *config; /**< Points into daemon->config. */
	struct daemon_port *clear_port;
	struct daemon_port *secure_port;
	struct policy *policy; /**< What the workers follow; NULL before the first are published. */
	struct agreement *agreement; /**< NULL with static keys. */
	struct symptoms symptoms;

	/* What was last logged. */
	struct tx_state *sending_with;
	uint64_t shared_keys;
	const char *trouble; /**< Why the link is not secure, or NULL if it is. */
};

/** The link's SCI under @p config. */
uint64_t link_sci(const struct link *link, const struct link_config *config);

/** The longest protected frame that the secure port carries for this link, without its tags. */
uint32_t link_max_frame_bytes(const struct link *link);

/** The longest payload of an untagged clear frame that fits the secure port once protected. */
uint32_t link_usable_mtu(const struct link *link);

/** A transmit SA that has stopped because another box sends with its nonces, or NULL. */
const struct sa *link_shared_sa(const struct link *link);

/** Builds the policy that @p config gives, and changes nothing that a frame could notice. */
struct policy *link_prepare(struct link *link, const struct link_config *config,
			    struct fault *fault);

/** Hands @p policy to the workers. Cannot fail. The caller may then wait in reclaim_wait(). */
void link_commit(struct link *link, const struct link_config *config, struct policy *policy);

/** Both steps under the configuration in force. Logs a failure, which leaves the old policy. */
bool link_republish(struct link *link);

static inline struct macsec_secy *link_secy(const struct link *link)
{
	return link->policy->published.secy;
}

/** The link called @p name, or NULL. */
struct link *daemon_find_link(struct daemon *daemon, const char *name);

#endif
