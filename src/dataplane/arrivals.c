#include "src/dataplane/arrivals.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/eventfd.h>

void arrivals_announce(struct announcement *announcement)
{
	struct arrivals *list = announcement->list;

	if (atomic_exchange(&announcement->listed, true))
		return;
	announcement->next = list->first;
	while (!atomic_compare_exchange_weak(&list->first, &announcement->next, announcement))
		continue;
	eventfd_write(list->event_fd, 1);
}

void arrivals_take(struct arrivals *arrivals, void (*take)(void *owner))
{
	eventfd_t ignored;

	eventfd_read(arrivals->event_fd, &ignored);
	for (struct announcement *each = atomic_exchange(&arrivals->first, NULL), *next; each;
	     each = next) {
		void *owner = each->owner;

		next = each->next;
		/* From here on a worker may list it again, or it may be freed if it is retired. */
		each->listed = false;
		if (owner)
			take(owner);
	}
}
