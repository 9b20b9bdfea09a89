#include "src/dataplane/schedule.h"

#include <stddef.h>

void schedule_add(struct schedule *schedule, struct path *path, uint64_t at)
{
	struct turn *turns = schedule->turns;
	unsigned int place = schedule->count++;

	for (; place > 0 && turns[(place - 1) / 2].at > at; place = (place - 1) / 2)
		turns[place] = turns[(place - 1) / 2];
	turns[place] = (struct turn){at, path};
}

struct path *schedule_take(struct schedule *schedule, uint64_t now)
{
	struct turn *turns = schedule->turns;

	if (schedule->count == 0 || turns[0].at > now)
		return NULL;

	struct path *first = turns[0].path;
	const struct turn last = turns[--schedule->count];
	unsigned int place = 0;

	for (unsigned int child; (child = 2 * place + 1) < schedule->count; place = child) {
		child += child + 1 < schedule->count && turns[child + 1].at < turns[child].at;
		if (last.at <= turns[child].at)
			break;
		turns[place] = turns[child];
	}
	turns[place] = last;
	return first;
}
