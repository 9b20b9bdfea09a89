/*
 * The links and ports that are running. Only the control thread changes the lists, so it reads them
 * freely, and takes the lock to replace them. The supervisor holds the lock while it uses them.
 * Whoever needs a link's lock as well takes this one first.
 */
#ifndef MACSECD_LINK_SITE_H
#define MACSECD_LINK_SITE_H

#include "src/link/link.h"

struct site {
	struct config *config; /**< In force; NULL before the first has been applied. */
	size_t link_count;
	struct link **links; /**< Each at its index in config, like the ports. */
	size_t port_count;
	struct link_port **ports;
	size_t ports_opened;

	struct link_services services;
	struct prober prober;
	uint64_t started_ms;
	pthread_mutex_t lock;
	pthread_mutex_t next_in_line;

	/* What concerns every link. */
	atomic_bool keys_unlocked;
	_Atomic enum dataplane_health health;
};

/** A site without links, a journal or a data plane. */
void site_init(struct site *site);

/**
 * Stops the workers, and frees all that the site has. The supervisor and the prober must have
 * stopped.
 * @return false if a file or the journal was not read or written whole. The log says why.
 */
bool site_clear(struct site *site);

void site_lock(struct site *site);
void site_unlock(struct site *site);

/**
 * While this is set, no link rebuilds its policy for a change of MTU. That would tell the journal
 * of the old file's static keys again, and one of them may be changing its direction.
 */
void site_set_reloading(struct site *site, bool reloading);

/** The link called @p name, or NULL. */
struct link *site_find_link(const struct site *site, const char *name);

/** The open port on the device that @p config names, or NULL. */
struct link_port *site_find_port(const struct site *site, const struct port_config *config);

/** For a link that is in no list and no wiring. */
void site_destroy_link(struct site *site, struct link *link);

/** Has these links tell their peers that they are stopping, while the workers still serve them. */
void site_say_farewell(struct link *const *links, size_t count);

/** Waits until no worker can act on what has been replaced so far. @return false on a timeout. */
bool site_await_workers(struct site *site, uint64_t deadline_ms);

/** Likewise, and until that has been freed and its keys wiped. */
bool site_await_wiping(struct site *site, uint64_t deadline_ms);

/** Waits until the workers have let go of a link that was paused before site_await_workers(). */
void site_await_idle(const struct link *link);

#endif
