/* The links that have frames waiting for another thread, so that it need not look at all links. */
#ifndef MACSECD_DATAPLANE_ARRIVALS_H
#define MACSECD_DATAPLANE_ARRIVALS_H

#include <stdatomic.h>

struct arrivals {
	_Atomic(struct announcement *) first;
	int event_fd; /**< Readable while there is one. */
};

/** A link's place in one such list. The link must not be freed while it is listed. */
struct announcement {
	struct arrivals *list;
	void *owner; /**< NULL once the link is retired. */
	atomic_bool listed;
	struct announcement *next;
};

/** Lists the link, unless it is listed. Any thread. */
void arrivals_announce(struct announcement *announcement);

/** Empties the list, and calls @p take with each owner. One thread at a time. */
void arrivals_take(struct arrivals *arrivals, void (*take)(void *owner));

#endif
