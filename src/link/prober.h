/*
 * The thread that keeps time for the probes of every link. It has milliseconds, so unlike the
 * supervisor it takes neither the site's lock nor a link's. It works on copies of the links'
 * settings, under one lock of its own, which others take after those and hold for microseconds.
 */
#ifndef MACSECD_LINK_PROBER_H
#define MACSECD_LINK_PROBER_H

#include <pthread.h>
#include <sys/queue.h>

#include "src/link/link_loss.h"

/** A link's part: zeroed, but for the first two. The vote has its own lock, and the state none. */
struct link_probes {
	struct prober *prober;
	struct link_handle *handle;
	struct link_vote vote;
	struct probes machine;
	_Atomic enum path_state state;
	bool paused;
	bool timed; /**< It is in the prober's list. */
	LIST_ENTRY(link_probes) place;
};

/** Links can join one that has not been started. They then send and answer nothing. */
struct prober {
	pthread_mutex_t lock;
	LIST_HEAD(, link_probes) timed_links; /**< Those with probe_ms. */
	uint64_t due_us;                      /**< The earliest of theirs. */

	struct dataplane *dataplane; /**< NULL until it has started. */
	pthread_t thread;
	int stop_fd;
	atomic_bool at_work;
	_Atomic uint64_t rounds;
};

bool prober_start(struct prober *prober, struct dataplane *dataplane, struct fault *fault);
void prober_stop(struct prober *prober);

/** Whether it has stayed in one round since the call that left @p rounds_seen. Any thread. */
bool prober_is_stuck(const struct prober *prober, uint64_t *rounds_seen);

/** Takes up the link's setup. With @p working, the link is up. */
void prober_follow(struct link_probes *link, const struct link_config *config,
		   const struct macsec_secy *secy, struct link_port *clear_port, bool working);

/** A paused link sends nothing, so that it may change its ports. */
void prober_pause(struct link_probes *link, bool paused);

/** Lets go of the link, and retires its handle. */
void prober_retire(struct link_probes *link);

/** Tells the link's peers that it is about to stop for good. */
void prober_leave(struct link_probes *link);

void prober_echo(struct link_probes *link, const struct echo *echo);

/** A copy, to read at leisure. */
struct probes prober_view(const struct link_probes *link);

/** Why the probes find the path unfit, as a constant string; or NULL. */
const char *prober_trouble(const struct link_probes *link);

#endif
