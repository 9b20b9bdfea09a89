/*
 * A link's life. Its SecY is never edited: every change builds a new one, which shares the old
 * one's PNs, replay windows and counters, and takes its place between two bursts.
 *
 * Two threads meet at a link: the supervisor, which keeps its keys current, and control, which
 * reloads it and reads its status. Each holds link->lock for one short step, in which it waits for
 * no disk, client or driver. The functions here expect that of their caller.
 */
#ifndef MACSECD_LINK_LINK_H
#define MACSECD_LINK_LINK_H

#include <pthread.h>

#include "src/dataplane/offload.h"
#include "src/link/carrier_loss.h"
#include "src/link/key_source.h"
#include "src/link/prober.h"
#include "src/link/symptoms.h"
#include "src/secy/inspect.h"

/** All that a link may use beyond itself and its two ports. */
struct link_services {
	struct dataplane *dataplane;
	struct prober *prober;
	struct journal *_Atomic journal; /**< NULL until there is a static key. */
	bool reloading;                  /**< See site_set_reloading(). */
	uint64_t gateway; /**< Random. It lets a link tell that it hears another of this site. */
};

/** What a link consists of under one site file. */
struct link_setup {
	const struct link_config *config;
	struct link_port *clear_port;
	struct link_port *secure_port;
	struct offload_device *device; /**< NULL without offload. */
	struct key_source *keys;
	struct link_policy *policy; /**< The data plane owns it once it is published. */
};

struct link {
	pthread_mutex_t lock;
	uint64_t serial; /**< From 1, and greater for a link that was added later. */
	const struct link_services *services;
	struct link_handle *handle;
	struct link_setup setup; /**< In force. It has no keys or policy before the first commit. */
	uint64_t publications;
	uint64_t key_sources; /**< How many it has had. */
	bool outdated;        /**< Its policy must be built again. */
	bool paused;

	/* health.c keeps these. */
	const char *trouble; /**< Why the link is not secure, or NULL if it is. */
	uint64_t shared_keys;
	struct endpoint caller; /**< As last logged. */
	struct carrier_loss loss;
	struct symptoms symptoms;

	struct link_probes probes;

	struct link *next_busy; /**< The supervisor's. */

	/** Control's: what it counted for ports that it has since left. See link_port.h. */
	struct port_drops past_drops[2];
	struct json_t *cleared; /**< Control's: its status when it was last cleared, or NULL. */
};

/** A link's next setup, between link_prepare() and link_commit(). */
struct link_change {
	struct link *link;
	struct link_setup next;
	uint64_t publications; /**< The link's, when the policy was built. */
	bool moves;            /**< It is new, or its ports, tags, VNI or remote change. */
	bool must_wait;        /**< Workers must let go of it, or of a key that it takes over. */
};

/** A link that carries nothing until a change is committed. NULL if memory is short. */
struct link *link_create(const struct link_services *services, const struct link_setup *setup);

/** For a link that is in no wiring, and that the supervisor cannot reach. No lock is held. */
void link_destroy(struct link *link);

/**
 * Completes change->next, which has a config, ports and a device, with keys from a source of
 * @p type. It changes nothing that a frame could notice. Call link_commit() or link_abandon() next.
 */
bool link_prepare(struct link_change *change, const struct key_source_type *type,
		  struct fault *fault);

void link_abandon(struct link_change *change);

/**
 * Puts a change in force, which cannot fail. If change->must_wait is set, the link must be paused
 * and idle. With @p now, keys that were removed get no grace.
 */
void link_commit(struct link_change *change, bool now);

/** A paused link drops its frames, and leaves its keys alone, since another may be taking them. */
void link_pause(struct link *link, bool paused);

/** Fills @p bytes from a strong generator, or logs why not. */
bool link_random(const struct link *link, uint8_t *bytes, size_t count);

/** The link's ports and tags under @p setup, as the data plane takes them. */
struct link_ports link_ports_of(const struct link *link, const struct link_setup *setup);

/** Gives the workers the keys that the link's source has now. A failure leaves the old ones. */
bool link_republish(struct link *link, struct fault *fault);

uint64_t link_sci(const struct link_setup *setup);

/** The longest protected frame that the secure port carries for this link, without its tags. */
uint32_t link_max_frame_bytes(const struct link_setup *setup);

/** The longest payload of an untagged clear frame that fits the secure port once protected. */
uint32_t link_usable_mtu(const struct link *link);

/** What limits that, to follow the word "raise": carrier_mtu, or the secure port's MTU. */
struct fault link_mtu_limit(const struct link *link);

/** Warns if the secure port cannot carry the link's MTU. */
void link_log_mtu(const struct link *link);

static inline const struct macsec_secy *link_secy(const struct link *link)
{
	return link->setup.policy->secy;
}

static inline const char *link_name(const struct link *link)
{
	return link->setup.config->name;
}

#endif
